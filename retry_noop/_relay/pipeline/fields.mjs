// The escalation fields, on and off a call.

/** @import { Arguments } from '../host/dsh.js' */

import contract from '../contract.json' with { type: 'json' }

const FIELDS = ['sandbox_permissions', 'justification']
/** @type {unknown[]} */
const NARROW_TO_WIDE = contract.modes

/** @param {unknown} args whatever the model sent, which need not be an object */
export function carriesFields(args) {
  if (typeof args !== 'object' || args === null) return false
  return FIELDS.some((name) => name in args)
}

/** @param {Arguments} args */
export function split(args) {
  const entries = Object.entries(args)
  const fields = entries.filter(([name]) => FIELDS.includes(name))
  const others = entries.filter(([name]) => !FIELDS.includes(name))
  return {
    fields: Object.freeze(Object.fromEntries(fields)),
    corrected: Object.freeze(Object.fromEntries(others)),
  }
}

/**
 * @param {Arguments} fields
 * @param {string | undefined} mode Any of DSH's modes may be wider than one that is not known.
 */
export function askForMoreThan(fields, mode) {
  return NARROW_TO_WIDE.indexOf(fields.sandbox_permissions) > NARROW_TO_WIDE.indexOf(mode)
}

/**
 * Another plugin's tool may have modes of its own.
 * @param {Arguments} fields
 * @param {string | undefined} mode
 */
export function mayAskForMoreThan(fields, mode) {
  const { sandbox_permissions: word } = fields
  if (NARROW_TO_WIDE.includes(word)) return askForMoreThan(fields, mode)
  if (typeof word !== 'string' || mode === NARROW_TO_WIDE.at(-1)) return false
  return !contract.wordsForNone.includes(word.trim().toLowerCase())
}

/** @param {Arguments} fields */
export function giveAReason({ justification }) {
  return typeof justification === 'string' && justification.trim() !== ''
}
