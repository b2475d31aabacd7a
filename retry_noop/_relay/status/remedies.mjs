// Words a fault's remedy for this home.

/** @import { Code } from './faults.mjs' */

import { dirname } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { usualHome } from './files.mjs'

/** @typedef {{ text?: string, run?: string, withDshPatch?: string }} Remedy */

/**
 * @param {Code} code
 * @param {string} trail
 * @param {boolean} isDshPatch
 */
export function remedyFor(code, trail, isDshPatch) {
  /** @type {Remedy} */
  const remedy = contract.remedies[code]
  if (isDshPatch && remedy.withDshPatch) return remedy.withDshPatch

  const home = dirname(trail)
  const flags = home === usualHome() ? '' : ` --dsh-home ${quoted(home)}`
  const toRun = remedy.run && `Run: retry-noop ${remedy.run}${flags}`
  return [remedy.text, toRun].filter(Boolean).join(' ')
}

/** @param {string} path For PowerShell on Windows, and for sh elsewhere. */
function quoted(path) {
  if (process.platform === 'win32') return `'${path.replace(/['\u2018-\u201b]/g, '$&$&')}'`
  if (/^[\w@%+=:,./-]+$/.test(path)) return path
  return `'${path.replaceAll("'", `'"'"'`)}'`
}
