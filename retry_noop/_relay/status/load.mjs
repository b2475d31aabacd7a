// The note that each load leaves in the home: when, by which DSH, with which config, and its faults.

/** @import { Config } from '../host/dsh.js' */
/** @import { Program } from '../host/program.mjs' */

import { randomUUID } from 'node:crypto'
import { createServer } from 'node:net'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'
import { makeOwnFolder, overwriteJson, writeJson } from './files.mjs'
import { pruneNotes } from './prune.mjs'

// A full disk takes no new file, so a note keeps this much room to grow in place.
const SPARE_BYTES = 3000

// Names that the system frees with the process. Elsewhere it takes a file.
/** @type {Record<string, string>} */
const NAMESPACES = { linux: '\0', win32: '\\\\.\\pipe\\' }

/**
 * Nothing is written before the first `amend`. The keys are those of `Load` in notes.py.
 * @param {string} trail
 * @param {Config} config
 * @param {Program} program
 */
export function noteLoad(trail, config, { command, version }) {
  const folder = join(trail, 'loads')
  const name = `${process.pid}-${randomUUID()}`
  const file = join(folder, `${Date.now()}-${name}.json`)
  let size = 0
  let hasEnded = false

  // A killed DSH cannot note its end, and its pid is reused. A local socket ends with it.
  const address = `${NAMESPACES[process.platform] ?? '/tmp/'}retry-noop-${name}`
  const beacon = createServer((caller) => caller.destroy())
  beacon.on('error', () => {})
  attempt(() => beacon.listen(address).unref())

  const note = {
    v: 2,
    pruned_until: attempt(() => pruneNotes(folder)),
    time: new Date(),
    pid: process.pid,
    started: performance.timeOrigin,
    address: beacon.listening ? address : null,
    trail,
    config,
    program: { command, version },
  }

  function writeAnew() {
    makeOwnFolder(folder)
    return writeJson(file, note, SPARE_BYTES)
  }

  /** @param {object} changes */
  function amend(changes) {
    Object.assign(note, changes)
    // After its end, a load does not bring back a trail that the user has removed.
    const newSize = hasEnded ? undefined : attempt(writeAnew)
    if (newSize) size = newSize
    else overwriteJson(file, note, size)
  }

  function end() {
    process.off('exit', end)
    hasEnded = true
    amend({ ended: new Date() })
    beacon.close()
  }

  process.on('exit', end)
  return { amend, end }
}
