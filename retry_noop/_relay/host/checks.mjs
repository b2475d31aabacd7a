// What no rehearsal can show, and so is checked on each call.

/** @import { Execution, Result } from './dsh.js' */
/** @typedef {{ wasRead: boolean, result?: Result, threw?: { error: unknown } }} Attempt */

import { attempt } from '../attempt.mjs'

/**
 * A check that one call has failed. DSH may have changed, or a plugin may have changed that tool.
 * @typedef {object} FailedCheck
 * @property {string} what
 * @property {boolean} toolMayHaveRun with other arguments than it was lent, or to an end that is lost
 */

const UNREAD = 'the tool did not get the arguments that its call had'
const ENDED_EARLY = /^(unknown tool|tool call aborted)/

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
  if (!result.isError) return true
  const message = result.error?.message
  if (typeof message !== 'string' || ENDED_EARLY.test(message)) return false
  return /sandbox_permissions|sandbox escalation|justification/.test(message)
}

/**
 * @param {Attempt} first
 * @returns {FailedCheck | undefined}
 */
export function checkFirstAttempt({ result, threw, wasRead }) {
  // DSH turns a tool's own errors into results, so a throw is not the tool's own.
  if (threw) return { what: threwIn('running the tool', threw.error), toolMayHaveRun: true }
  if (!hasUsualShape(result)) {
    return { what: 'its result has another shape', toolMayHaveRun: !wasRead }
  }
  if (!wasRead && cameFromATool(result)) return { what: UNREAD, toolMayHaveRun: !result.isError }
  return undefined
}

/**
 * @param {Attempt | undefined} retry
 * @param {Result} rejection
 * @param {() => boolean | undefined} offersFields a tool that does not may reject any call
 * @returns {FailedCheck | undefined}
 */
export function checkRetry(retry, rejection, offersFields) {
  if (!retry) return { what: 'its arguments became read-only', toolMayHaveRun: false }
  const { result, threw, wasRead } = retry
  if (threw) return { what: threwIn('the retry', threw.error), toolMayHaveRun: wasRead }
  if (!result) return { what: 'the retry returned no result', toolMayHaveRun: wasRead }

  const message = result.error?.message
  if (typeof message !== 'string' || ENDED_EARLY.test(message)) return undefined
  // A rejection comes before the tool does anything.
  const isRejectedAgain = message === rejection.error?.message
  if (isRejectedAgain && (!wasRead || offersFields())) {
    return { what: 'the retry was rejected too, in the same words', toolMayHaveRun: false }
  }
  if (wasRead) return undefined
  return { what: 'the retry was refused before the tool', toolMayHaveRun: false }
}

/**
 * @param {Result | undefined} result
 * @returns {result is Result}
 */
function hasUsualShape(result) {
  if (result?.isError === true) return typeof result.error?.message === 'string'
  return result?.isError === false
}

/**
 * The rehearsal has an event of its own, so it passes even if DSH stops announcing the real one.
 * @param {WeakSet<object>} olderAgents those that may have had a call under way as we were mounted
 * @param {(change: string) => void} standAside
 */
export function watchForUnheard(olderAgents, standAside) {
  /** @type {WeakSet<symbol>} */
  const heardTokens = new WeakSet()
  /** @type {WeakMap<object, number>} by agent */
  const unheardRejections = new WeakMap()

  /**
   * @param {Execution} exec
   * @param {Result} result
   */
  function mayHaveBegunBeforeUs({ agent }, result) {
    if (!agent) return true
    if (!olderAgents.has(agent)) return false
    const count = (unheardRejections.get(agent) ?? 0) + (result.isError ? 1 : 0)
    unheardRejections.set(agent, count)
    return count <= MAX_UNDER_WAY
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
