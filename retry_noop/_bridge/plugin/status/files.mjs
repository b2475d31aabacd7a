// Where the trail and the status files are, and how the latter are written.

import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }

export function trailFolder() {
  const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh'
  return resolve(
    home.replace(/^~(?=$|[/\\])/, () => homedir()),
    contract.trailFolder,
  )
}

/** @param {string} file @param {object} value No reader sees it half written. Returns whether it was written. */
export function writeJson(file, value) {
  const draft = `${file}.${process.pid}.tmp`
  const isWritten = attempt(() => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeFileSync(draft, padded(value), { mode: 0o600 })
    renameSync(draft, file)
    return true
  })
  if (!isWritten) attempt(() => rmSync(draft, { force: true }))
  return isWritten
}

/** @param {string} file @param {object} value It takes no new room, so it works on a full disk. */
export function overwriteJson(file, value) {
  attempt(() => writeFileSync(file, padded(value), { flag: 'r+' }))
}

/** @param {object} value */
function padded(value) {
  const text = JSON.stringify(value)
  return text + ' '.repeat(Math.max(0, 4096 - Buffer.byteLength(text)))
}
