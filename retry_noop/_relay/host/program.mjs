// Which DSH this process is.

import { realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

import { attempt } from '../attempt.mjs'

/** @typedef {ReturnType<typeof thisProgram>} Program */

/** `isCommandLine` says whether `command` starts DSH's own, and not some app around it. */
export function thisProgram() {
  const dsh = attempt(findDsh)
  const isWindow = 'electron' in process.versions && !process.env.ELECTRON_RUN_AS_NODE
  // The wheels are one executable, whose scripts are inside it.
  const isWheel = 'pkg' in process
  const command = [process.execPath, ...(isWheel ? [] : [dsh?.script ?? process.argv[1] ?? ''])]
  return {
    command,
    version: dsh?.version ?? null,
    isCommandLine: Boolean(isWheel ? dsh : dsh?.script) && !isWindow,
  }
}

function findDsh() {
  // npm's `dsh` is a link to its script.
  const require = createRequire(attempt(() => realpathSync(process.argv[1])) ?? process.argv[1])
  const manifest = require.resolve('@deepseek-ai/dsh/package.json')
  const { version, bin } = require(manifest)
  return {
    version: String(version),
    script: attempt(() => join(dirname(manifest), bin.dsh ?? bin)),
  }
}
