// The escalation fields, on and off a call.

/** @import { Arguments } from '../host/dsh.js' */

const FIELDS = ['sandbox_permissions', 'justification']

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
