// Keeps the folder of load notes small, and loses no fault that still stands.

import { readFileSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'

// Of the notes with a fault, and as many of those without. The new load's is one of the latter.
const NOTES_KEPT = 20

/** @param {string} folder */
export function forgetOldNotes(folder) {
  const names = readdirSync(folder).sort()
  if (names.length < NOTES_KEPT) return

  const notes = names.map((name) => summarize(folder, name))
  const faulty = notes.filter((note) => note.hasFault).slice(-NOTES_KEPT)
  const faultless = notes.filter((note) => !note.hasFault)
  // A later load of the same DSH is what shows that a fault has ended.
  const proofs = faulty.map(({ program }) => faultless.findLast((note) => note.program === program))
  const kept = new Set([...faulty, ...proofs, ...faultless.slice(1 - NOTES_KEPT)])

  for (const note of notes) {
    if (!kept.has(note) && !note.mayBeRunning) rmSync(note.file, { force: true })
  }
}

/**
 * @param {string} folder
 * @param {string} name
 */
function summarize(folder, name) {
  const file = join(folder, name)
  const note = attempt(() => JSON.parse(readFileSync(file, 'utf8')))
  return {
    file,
    // Release 0.3 noted a single `fault`.
    hasFault: Boolean(note?.faults?.length || note?.fault),
    program: JSON.stringify(note?.program?.command),
    mayBeRunning: !note?.ended && attempt(() => process.kill(note.pid, 0)) === true,
  }
}
