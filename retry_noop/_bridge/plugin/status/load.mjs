// The note that each load leaves in the home: when, by which DSH, with which config, and how it went.

/** @import { Config } from '../host/dsh.js' */

import { randomUUID } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { thisProgram } from '../host/program.mjs'
import { overwriteJson, writeJson } from './files.mjs'

// Names that the system frees with the process. Elsewhere it takes a file.
/** @type {Record<string, string>} */
const NAMESPACES = { linux: '\0', win32: '\\\\.\\pipe\\' }
const NOTES_KEPT = 20

/** @param {string} trail @param {Config} config Nothing is written before the first `amend`. */
export function noteLoad(trail, config) {
  const folder = join(trail, contract.loadsFolder)
  const name = `${process.pid}-${randomUUID()}`
  const file = join(folder, `${Date.now()}-${name}.json`)
  // A killed DSH cannot note its end, and its pid is reused. A local socket ends with it.
  const address = `${NAMESPACES[process.platform] ?? '/tmp/'}retry-noop-${name}`
  const beacon = createServer((caller) => caller.destroy()).on('error', () => {})
  attempt(() => beacon.listen(address).unref())
  attempt(() => forgetTheOldest(folder))
  const note = {
    v: 1,
    time: new Date(),
    pid: process.pid,
    address: beacon.listening ? address : null,
    trail,
    config,
  }
  Object.assign(note, {
    program: thisProgram(),
    started: performance.timeOrigin,
    rehearsal: 'failed',
  })

  const end = () => {
    process.off('exit', end)
    // In place, so that a trail that was removed does not come back.
    overwriteJson(file, Object.assign(note, { ended: new Date() }))
    beacon.close()
  }
  process.on('exit', end)
  return {
    end,
    amend: (/** @type {object} */ changes) =>
      writeJson(file, Object.assign(note, changes)) || overwriteJson(file, note),
  }
}

/** @param {string} folder The note of another DSH that is still running stays. */
function forgetTheOldest(folder) {
  for (const name of readdirSync(folder)
    .sort()
    .slice(0, 1 - NOTES_KEPT)) {
    const pid = Number(name.split('-')[1])
    if (pid === process.pid || !attempt(() => process.kill(pid, 0)))
      rmSync(join(folder, name), { force: true })
  }
}
