// Where the trail is, and how a note is read and written. A worker that was tampered with may have
// left anything in the trail's folder, so no link is followed there, and no named pipe is waited on.

import {
  constants,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

import { attempt } from '../attempt.mjs'

const MAX_NOTE_BYTES = 1 << 20
// Windows has neither flag.
const PLAIN_FILE = constants.O_NOFOLLOW | constants.O_NONBLOCK

/** A container's bare user id has no home folder. */
export function usualHome() {
  return join(attempt(homedir) ?? '~', '.dsh')
}

export function trailFolder() {
  const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : usualHome()
  const expanded = home.replace(/^~(?=$|[/\\])/, () => homedir())
  return resolve(expanded, 'retry-noop')
}

/** @param {string} folder Whatever else has that name, such as a link, is removed. */
export function makeOwnFolder(folder) {
  const found = lstatSync(folder, { throwIfNoEntry: false })
  if (found?.isDirectory()) return
  if (found) unlinkSync(folder)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
}

/**
 * @param {string} file
 * @returns {any} nothing if it is missing or damaged
 */
export function readJson(file) {
  const found = attempt(() => lstatSync(file))
  if (!found?.isFile() || found.size > MAX_NOTE_BYTES) return undefined
  const flag = /** @type {any} */ (constants.O_RDONLY | PLAIN_FILE)
  return attempt(() => JSON.parse(readFileSync(file, { encoding: 'utf8', flag })))
}

/**
 * No reader sees the file half written.
 * @param {string} file
 * @param {object} value
 * @param {number} [spareBytes] room for `overwriteJson`
 * @returns {number | undefined} the file's size, if it was written
 */
export function writeJson(file, value, spareBytes = 0) {
  const draft = `${file}.${process.pid}.tmp`
  const text = JSON.stringify(value) + ' '.repeat(spareBytes)
  try {
    // There may be a link under either name. `wx` refuses one, and a rename replaces it.
    writeFileSync(draft, text, { mode: 0o600, flag: 'wx' })
    renameSync(draft, file)
    return Buffer.byteLength(text)
  } catch {
    attempt(() => rmSync(draft, { force: true }))
    return undefined
  }
}

/**
 * Takes no new room, and makes no new file.
 * @param {string} file
 * @param {object} value
 * @param {number} size the file's
 */
export function overwriteJson(file, value, size) {
  const text = JSON.stringify(value)
  const spareBytes = size - Buffer.byteLength(text)
  if (spareBytes < 0 || !attempt(() => lstatSync(file).isFile())) return
  const flag = /** @type {any} */ (constants.O_WRONLY | PLAIN_FILE)
  attempt(() => writeFileSync(file, text + ' '.repeat(spareBytes), { flag }))
}
