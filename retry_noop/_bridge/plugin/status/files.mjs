// Where the trail and the status files are, and how the latter are written.

import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }

export function trailFolder() {
  const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh'
  return resolve(home.replace(/^~(?=$|[/\\])/, () => homedir()), contract.trailFolder)
}

/**
 * No reader sees it half written. If it cannot be written, DSH goes on without it.
 * @param {string} file
 * @param {object} value
 */
export function writeJson(file, value) {
  const draft = `${file}.${process.pid}.tmp`
  attempt(() => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    renameSync(draft, file)
  })
  attempt(() => rmSync(draft, { force: true }))
}
