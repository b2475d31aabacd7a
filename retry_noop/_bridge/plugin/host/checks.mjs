// What no rehearsal can show, and so is checked on each call.

/** @import { Execution, Result } from './dsh.js' */
/** @typedef {{ wasRead: boolean, result?: Result, threw?: { error: unknown } }} Attempt */

import { attempt } from '../attempt.mjs'
import { LOCKED } from './arguments.mjs'

const UNREAD = 'a tool no longer gets the arguments that its call has as it runs'

// DSH runs no more of one agent's calls at once.
const MAX_UNDER_WAY = 10

/** @param {string} step @param {unknown} error which may be anything, even something with no words */
export function threwIn(step, error) {
  return `${step} threw ${attempt(() => `${error}`)}`
}

/**
 * DSH ends some calls early, as when the tool is unknown. This result is none of those.
 * @param {Result} result
 */
function cameFromATool(result) {
  return (
    !result.isError ||
    /sandbox_permissions|sandbox escalation|justification/.test(result.error?.message ?? '')
  )
}

/**
 * DSH turns a tool's own errors into results, so a throw is the host's.
 * @param {Attempt} first
 */
export function changeInFirstAttempt({ result, threw, wasRead }) {
  if (threw) return threwIn('running a tool', threw.error)
  if (
    typeof result?.isError !== 'boolean' ||
    (result.isError && typeof result.error?.message !== 'string')
  ) {
    return "a tool's result has another shape"
  }
  return !wasRead && cameFromATool(result) ? UNREAD : undefined
}

/**
 * @param {Attempt | undefined} retry
 * @param {Result} rejection
 * @param {() => boolean | undefined} isDshsTool another plugin's may reject any call
 */
export function changeInRetry(retry, rejection, isDshsTool) {
  if (!retry) return LOCKED
  if (retry.threw) return threwIn('the retry', retry.threw.error)
  if (!retry.result) return 'the innermost function no longer returns a result'
  const { message } = retry.result.error ?? {}
  if (message === undefined || /^(unknown tool|tool call aborted)/.test(message)) return undefined
  if (message === rejection.error?.message && (!retry.wasRead || isDshsTool())) return UNREAD
  return retry.wasRead ? undefined : `the retry was refused before the tool: ${message}`
}

/**
 * The rehearsal has an event of its own, so it passes even if DSH stops announcing the real one.
 * @param {WeakSet<object>} olderAgents those that may have had a call under way as we were mounted
 * @param {(change: string) => void} standAside
 */
export function watchForUnheard(olderAgents, standAside) {
  /** @type {WeakSet<symbol>} */
  const heardTokens = new WeakSet()
  let unheardRejections = 0

  /**
   * @param {Execution} exec
   * @param {Result} result
   */
  function mayHaveBegunBeforeUs({ agent }, result) {
    if (!agent) return true
    if (!olderAgents.has(agent)) return false
    if (result.isError) unheardRejections += 1
    return unheardRejections <= MAX_UNDER_WAY
  }

  return {
    /** @param {Execution} exec */
    expect(exec) {
      attempt(() => heardTokens.add(exec.token))
    },
    /**
     * @param {Execution} exec
     * @param {Result} result
     * @param {boolean} hasFields
     */
    checkUnheard(exec, result, hasFields) {
      if (heardTokens.has(exec.token)) {
        standAside('a call is no longer one object from the gates to the tool')
      } else if (hasFields && cameFromATool(result) && !mayHaveBegunBeforeUs(exec, result)) {
        standAside('a call is no longer announced on tools/pre-execute')
      }
    },
  }
}
