// Words a fault's remedy for this home.

/** @import { Code } from './faults.mjs' */

import { dirname } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { usualHome } from './files.mjs'

/**
 * @param {Code} code
 * @param {string} trail
 * @param {boolean} isDshPatch
 */
export function remedyFor(code, trail, isDshPatch) {
  const remedy = contract.remedies[code]
  if ('text' in remedy) return remedy.text
  const run = 'first' in remedy ? `${remedy.first} Then run` : 'Run'
  if (isDshPatch) return `${run} your program again.`
  const home = dirname(trail)
  return `${run}: retry-noop install${home === usualHome() ? '' : ` --dsh-home ${quoted(home)}`}`
}

/** @param {string} path For PowerShell on Windows, and for sh elsewhere. */
function quoted(path) {
  if (process.platform === 'win32') return `'${path.replace(/['\u2018-\u201b]/g, '$&$&')}'`
  if (/^[\w@%+=:,./-]+$/.test(path)) return path
  return `'${path.replaceAll("'", `'"'"'`)}'`
}
