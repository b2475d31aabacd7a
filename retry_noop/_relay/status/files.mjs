// Where the trail is, and how a note is written beside it.

import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'

import { attempt } from '../attempt.mjs'

// A full disk takes no new file, so a note keeps this much room to grow in place.
const SPARE_BYTES = 3000

export function usualHome() {
  return resolve(homedir(), '.dsh')
}

export function trailFolder() {
  const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : usualHome()
  const expanded = home.replace(/^~(?=$|[/\\])/, () => homedir())
  return resolve(expanded, 'retry-noop')
}

/**
 * No reader sees the file half written.
 * @param {string} file
 * @param {object} value
 * @returns {number | undefined} the file's size, if it was written
 */
export function writeJson(file, value) {
  const draft = `${file}.${process.pid}.tmp`
  const text = JSON.stringify(value) + ' '.repeat(SPARE_BYTES)
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    // In a home under /tmp, a confined model could leave a link under either name.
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
  attempt(() => writeFileSync(file, text + ' '.repeat(spareBytes), { flag: 'r+' }))
}
