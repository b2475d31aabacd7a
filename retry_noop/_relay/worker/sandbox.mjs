// Puts the worker into DSH's own sandbox, with the trail as its workspace. Code that a model plants
// in the worker, or in its Python, can then write nowhere else but in the temporary folder.

/** @import { ExecException } from 'node:child_process' */
/** @import { Confine } from '../host/dsh.js' */
/** @import { Command } from './launch.mjs' */

import { execFile } from 'node:child_process'
import { realpathSync } from 'node:fs'
import { promisify } from 'node:util'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }

// bubblewrap gives a command new, empty ones. TMPDIR has no say, as a model's .env may set it.
const HIDDEN_FOLDERS = ['/tmp', '/dev/shm']
const SHORTAGE = /EAGAIN|ENOMEM|ENOSPC|E[MN]FILE|temporarily|allocate|no space|too many/i

// bubblewrap ends with its parent, and the last records would end with it. So its parent is this
// shell, which outlasts DSH, but not by long: descriptor 3 closes when the relay has gone.
// The shell leads a process group of its own, which is the 0 that it signals.
const KEEPER = `
trap '' INT TERM
{ read -r gone <&3; command -p sleep ${contract.patienceSeconds + 2}; kill -KILL 0; } >&- 2>&- &
"$@" 3<&-
code=$?
trap '' HUP
kill -HUP 0
wait
exit $code`

/**
 * A no lets the worker run unconfined, so it rests on nothing that a model can change. That is why
 * the worker's paths count as they are written, and none of its files is looked at.
 * @param {Confine} confine
 * @param {string[]} paths the worker's Python and its copy
 */
export async function canConfine(confine, paths) {
  const hidden = HIDDEN_FOLDERS.flatMap((name) => [name, attempt(() => realpathSync(name)) ?? name])
  if (paths.some((path) => hidden.some((folder) => path.startsWith(`${folder}/`)))) return false

  const policy = { mode: 'read-only', workspaceRoot: '/' }
  const trial = await confine(['/bin/sh', '-c', ':'], policy).catch(() => undefined)
  if (trial?.enforcement !== 'full') return false

  // Some people run at full access because their sandbox cannot start.
  const [program, ...args] = trial.argv
  const timeout = contract.patienceSeconds * 1000
  try {
    await promisify(execFile)(program, args, { cwd: '/', env: { PATH: process.env.PATH }, timeout })
    return true
  } catch (error) {
    const { signal, code, stderr } = /** @type {ExecException} */ (error)
    // A model can keep the machine busy, or use something up, so that is no answer.
    if (signal || SHORTAGE.test(`${code} ${stderr}`)) {
      throw new Error(`DSH's sandbox did not start (${signal ?? (stderr?.trim() || code)})`)
    }
    return false
  }
}

/**
 * @param {Confine} confine
 * @param {Command} command
 * @param {string} trail
 * @returns {Promise<Command>}
 */
export async function confined(confine, { program, args, options }, trail) {
  const policy = { mode: 'workspace-write', workspaceRoot: trail }
  const { argv } = await confine([program, ...args], policy)
  return {
    program: '/bin/sh',
    args: ['-c', KEEPER, 'retry-noop', ...argv],
    options: {
      ...options,
      // The sandbox's program is found on the PATH.
      env: { ...options.env, PATH: process.env.PATH },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
      detached: true,
    },
  }
}
