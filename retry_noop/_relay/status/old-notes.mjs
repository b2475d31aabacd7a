// Keeps the folder of load notes small.

import { readFileSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'

// Of each kind. The new load's own note is one of the plain ones.
const NOTES_KEPT = { faulty: 20, running: 20, plain: 19 }
const NOTE_NAME = /^\d+-.*\.json/
const CLOCKS_DIFFER_BY_MS = 15 * 60_000

/**
 * @param {string} folder
 * @returns {Date | undefined} up to when the notes that it has removed told of anything
 */
export function pruneNotes(folder) {
  const names = readdirSync(folder).filter((name) => NOTE_NAME.test(name))
  if (names.length <= NOTES_KEPT.plain) return undefined

  const notes = names.map((name) => summarize(folder, name))
  notes.sort((one, other) => one.began - other.began)
  const pruned = Object.entries(NOTES_KEPT).flatMap(([kind, count]) =>
    notes.filter((note) => note.kind === kind).slice(0, -count),
  )
  for (const { file } of pruned) rmSync(file, { force: true })
  const until = pruned.reduce((latest, note) => Math.max(latest, note.lastSign), 0)
  return until ? new Date(until) : undefined
}

/**
 * @param {string} folder
 * @param {string} name
 */
function summarize(folder, name) {
  const file = join(folder, name)
  const note = attempt(() => JSON.parse(readFileSync(file, 'utf8')))
  const began = timeUnlessFuture(Number.parseInt(name))
  const ofFaults = attempt(() => note.faults.at(-1).time)
  const signs = [note?.ended, note?.last_turn, ofFaults].map((time) =>
    timeUnlessFuture(Date.parse(time)),
  )
  return { file, began, lastSign: Math.max(began, ...signs), kind: kindOf(note) }
}

/** @param {any} note */
function kindOf(note) {
  if (note?.faults?.length) return 'faulty'
  // In a container, each DSH may have the same pid. So this kind has a bound too.
  const mayBeRunning = !note?.ended && attempt(() => process.kill(note.pid, 0))
  return mayBeRunning ? 'running' : 'plain'
}

/** @param {number} time After the clock was set back, the notes from before count as the oldest. */
function timeUnlessFuture(time) {
  return time < Date.now() + CLOCKS_DIFFER_BY_MS ? time : 0
}
