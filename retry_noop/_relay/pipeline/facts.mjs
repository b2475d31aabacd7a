// What the worker may know of a call: small, capped facts, and nothing that the tool works on.

/** @import { Execution, Result } from '../host/dsh.js' */
/** @import { SandboxRequest } from '../host/services.mjs' */

// Far longer than any id or any message that a rule expects.
const MAX_TEXT = 2000

/**
 * @param {Execution} exec
 * @param {SandboxRequest} request
 */
export function factsOf(exec, { fields, mode, mayBeUnconfined }) {
  return {
    time: new Date(),
    tool: capped(exec.name),
    call_id: capped(exec.callId),
    session_id: capped(exec.agent?.session?.id),
    session_mode: capped(mode),
    may_be_unconfined: mayBeUnconfined,
    fields: {
      sandbox_permissions: standIn(fields.sandbox_permissions, capped),
      justification: standIn(fields.justification, (text) => (text.trim() ? 'given' : '')),
    },
  }
}

/** @param {Result | undefined} result nothing if a wrapper threw */
export function errorOf(result) {
  if (result && !result.isError) return null
  return capped(result?.error?.message) ?? ''
}

/**
 * Keeps a field's kind, by which DSH judges it: missing, null, text or something else.
 * @param {unknown} value
 * @param {(text: string) => string | null} shorten
 */
function standIn(value, shorten) {
  if (typeof value === 'string') return shorten(value)
  return value === undefined || value === null ? value : {}
}

/**
 * The ellipsis keeps a cut text from ever passing for a whole one.
 * @param {unknown} text
 */
function capped(text) {
  if (typeof text !== 'string') return null
  return (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text).toWellFormed()
}
