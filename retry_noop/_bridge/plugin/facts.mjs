// What the worker may know of a call: small, capped facts, and nothing that the tool works on.

/** @import { Execution, Host, Result } from './dsh.js' */

// Far longer than any id or any message that a rule expects.
const MAX_TEXT = 2000

/** @param {unknown} args whatever the model sent, which need not be an object */
export function carriesFields(args) {
  return typeof args === 'object' && args !== null && ('sandbox_permissions' in args || 'justification' in args)
}

/** @param {Record<string, unknown>} args */
export function withoutFields(args) {
  const { sandbox_permissions, justification, ...rest } = args
  return rest
}

/**
 * @param {Host} host
 * @param {Execution} exec
 * @param {Result} rejection
 */
export function factsOf(host, exec, rejection) {
  const { sandbox_permissions: mode, justification: reason } = exec.arguments
  return {
    tool: capped(exec.name),
    call_id: capped(exec.callId),
    session_id: capped(exec.agent?.session.id),
    session_mode: capped(sessionMode(host, exec)),
    fields: {
      sandbox_permissions: standIn(mode, capped),
      justification: standIn(reason, (text) => (text.trim() ? 'given' : '')),
    },
    error: errorOf(rejection),
  }
}

/** @param {Result} result */
export function errorOf(result) {
  return result.isError ? (capped(result.error?.message) ?? '') : null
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
 * @param {Host} host
 * @param {Execution} exec
 */
function sessionMode(host, exec) {
  try {
    return host.root.get('sandboxPolicy')?.resolve({ session: exec.agent?.session }).mode
  } catch {
    return undefined
  }
}

/**
 * The ellipsis keeps a cut text from ever passing for a whole one.
 * @param {unknown} text
 */
function capped(text) {
  if (typeof text !== 'string') return null
  return (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text).toWellFormed()
}
