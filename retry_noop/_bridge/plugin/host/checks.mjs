// What no rehearsal can show, and so is checked on each call.

/** @import { Execution, Result } from './dsh.js' */
/** @typedef {{ wasRead: boolean, result?: Result, threw?: { error: unknown } }} Attempt */

import { attempt } from '../attempt.mjs'
import { LOCKED } from './arguments.mjs'

const UNREAD = 'a tool no longer gets the arguments that its call has as it runs'

/**
 * DSH ends some calls early, as when the tool is unknown. This result is none of those.
 * @param {Result} result
 */
function cameFromATool(result) {
  return !result.isError || /sandbox_permissions|sandbox escalation|justification/.test(result.error?.message ?? '')
}

/**
 * DSH turns a tool's own errors into results, so a throw is the host's.
 * @param {Attempt} first
 */
export function changeInFirstAttempt({ result, threw, wasRead }) {
  if (threw) return `running a tool threw ${threw.error}`
  if (typeof result?.isError !== 'boolean' || (result.isError && typeof result.error?.message !== 'string')) {
    return "a tool's result has another shape"
  }
  return !wasRead && cameFromATool(result) ? UNREAD : undefined
}

/**
 * @param {Attempt | undefined} retry
 * @param {Result} rejection
 */
export function changeInRetry(retry, rejection) {
  if (!retry) return LOCKED
  if (retry.threw) return `the retry threw ${retry.threw.error}`
  if (!retry.result) return 'the innermost function no longer returns a result'
  return !retry.wasRead && retry.result.error?.message === rejection.error?.message ? UNREAD : undefined
}

/**
 * The rehearsal has an event of its own, so it passes even if DSH stops announcing the real one.
 * @param {WeakSet<object>} olderAgents those that may have had a call under way as we were mounted
 * @param {(change: string) => void} standAside
 */
export function watchForUnheard(olderAgents, standAside) {
  /** @type {WeakSet<symbol>} */
  const tokens = new WeakSet()
  return {
    expect: (/** @type {Execution} */ exec) => void attempt(() => tokens.add(exec.token)),
    /** @type {(exec: Execution, result: Result, hasFields: boolean) => void} */
    checkUnheard(exec, result, hasFields) {
      if (tokens.has(exec.token)) return standAside('a call is no longer one object from the gates to the tool')
      if (!hasFields || !cameFromATool(result)) return
      // An agent's second rejection cannot be that old.
      const mayBeOlder = exec.agent && (result.isError ? olderAgents.delete(exec.agent) : olderAgents.has(exec.agent))
      if (!mayBeOlder) standAside('a call is no longer announced on tools/pre-execute')
    },
  }
}
