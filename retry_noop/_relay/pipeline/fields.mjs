// The escalation fields, on and off a call.

/** @import { Arguments } from '../host/dsh.js' */

import contract from '../contract.json' with { type: 'json' }

/** @param {unknown} args whatever the model sent, which need not be an object */
export function carriesFields(args) {
  if (typeof args !== 'object' || args === null) return false
  return contract.fields.some((name) => name in args)
}

/** @param {Arguments} args */
export function split(args) {
  const entries = Object.entries(args)
  const fields = entries.filter(([name]) => contract.fields.includes(name))
  const others = entries.filter(([name]) => !contract.fields.includes(name))
  return {
    fields: Object.freeze(Object.fromEntries(fields)),
    corrected: Object.freeze(Object.fromEntries(others)),
  }
}
