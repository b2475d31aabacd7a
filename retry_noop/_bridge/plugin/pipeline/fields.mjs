// The escalation fields, on and off a call.

/** @import { Arguments } from '../host/dsh.js' */

import contract from '../contract.json' with { type: 'json' }

/** @param {unknown} args whatever the model sent, which need not be an object */
export function carriesFields(args) {
  return typeof args === 'object' && args !== null && contract.fields.some((name) => name in args)
}

/** @param {Arguments} args */
export function split(args) {
  const pick = (/** @type {boolean} */ isField) =>
    Object.freeze(
      Object.fromEntries(
        Object.entries(args).filter(([name]) => contract.fields.includes(name) === isField),
      ),
    )
  return { fields: pick(true), corrected: pick(false) }
}
