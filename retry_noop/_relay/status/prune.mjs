// Keeps the folder of load notes small.

import { lstatSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'
import { readJson } from './files.mjs'

// Of each kind. The new load's own note is one of the plain ones.
const NOTES_KEPT = { faulty: 20, running: 20, plain: 19, useless: 0 }
// No file of the user's has such a name, even if the folder is swapped for a link meanwhile.
const NOTE_NAME = /^\d+-\d+-[\da-f-]{36}\.json$/
const CLOCKS_DIFFER_BY_MS = 15 * 60_000

/**
 * @param {string} folder
 * @returns {Date | undefined} up to when the notes that it has removed told of anything
 */
export function pruneNotes(folder) {
  if (!lstatSync(folder).isDirectory()) return undefined
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile())
  const names = files.map((file) => file.name).filter((name) => NOTE_NAME.test(name))
  const latestFirst = names.sort().reverse()
  const notes = latestFirst.map((name) => summarize(join(folder, name), Number.parseInt(name)))
  const pruned = Object.entries(NOTES_KEPT).flatMap(([kind, count]) =>
    notes.filter((note) => note.kind === kind).slice(count),
  )
  for (const { file } of pruned) rmSync(file, { force: true })
  const until = pruned.reduce((latest, note) => Math.max(latest, note.lastSign), 0)
  return until ? new Date(until) : undefined
}

/**
 * @param {string} file
 * @param {number} began
 */
function summarize(file, began) {
  const note = readJson(file)
  const times = [note?.ended, note?.last_turn, attempt(() => note.faults.at(-1).time)]
  const signs = [began, ...times.map((time) => attempt(() => Date.parse(time)) ?? 0)].filter(isPast)
  const lastSign = Math.max(0, ...signs)
  // A note from before the clock was set back would pass for the latest, once it has caught up.
  if (!note || !lastSign) return { file, lastSign, kind: 'useless' }
  if (note.faults?.length) return { file, lastSign, kind: 'faulty' }
  // In a container, each DSH may have the same pid. So this kind has a bound too.
  const mayBeRunning = !note.ended && attempt(() => process.kill(note.pid, 0))
  return { file, lastSign, kind: mayBeRunning ? 'running' : 'plain' }
}

/** @param {number} time */
function isPast(time) {
  return time < Date.now() + CLOCKS_DIFFER_BY_MS
}
