// Tells the commands that this DSH has loaded the plugin, and with which config.

/** @import { Config, Dispose } from '../dsh.js' */

import { randomUUID } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { writeJson } from './files.mjs'

// Names that the system frees with the process. Elsewhere it takes a file.
/** @type {Record<string, string>} */
const NAMESPACES = { linux: '\0', win32: '\\\\.\\pipe\\' }

/**
 * @param {string} trail
 * @param {Config} config
 * @returns {Dispose}
 */
export function announce(trail, config) {
  const name = `${process.pid}-${randomUUID()}`
  const running = join(trail, contract.runningFolder)
  const file = join(running, `${name}.json`)
  // A killed DSH leaves its file behind, and its pid is reused. A local socket ends with it.
  const address = `${NAMESPACES[process.platform] ?? '/tmp/'}retry-noop-${name}`
  const beacon = createServer((caller) => caller.destroy()).on('error', () => {})
  attempt(() => beacon.listen(address).unref())
  writeJson(file, { v: 1, pid: process.pid, time: new Date(), config, address: beacon.listening ? address : null })
  // This one stays, so that `audit` can advise `dsh_patch` after the program has ended.
  if (config.sdk) writeJson(join(trail, contract.sdkFile), { v: 1, config })
  attempt(() => forgetTheDead(running))

  const withdraw = () => {
    process.off('exit', withdraw)
    attempt(() => rmSync(file))
    beacon.close()
  }
  process.on('exit', withdraw)
  return withdraw
}

/** @param {string} running */
function forgetTheDead(running) {
  for (const name of readdirSync(running)) {
    if (!attempt(() => process.kill(Number.parseInt(name), 0))) rmSync(join(running, name), { force: true })
  }
}
