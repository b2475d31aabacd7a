// The two questions that a call puts to the worker. Neither outlasts its call, and a failed one is a no.

/** @import { Execution } from '../host/dsh.js' */
/** @import { SandboxRequest } from '../host/services.mjs' */
/** @import { Ask } from '../worker/worker.mjs' */

import { factsOf } from './facts.mjs'
import { askForMoreThan, giveAReason, mayAskForMoreThan } from './fields.mjs'

/**
 * @typedef {object} Forecast
 * @property {boolean} [asksForMore] the fields ask, or may ask, for more than the session has
 * @property {boolean} [asksForLess] they ask for less
 * @property {string} [rejection] the words in which DSH is expected to reject them
 */
/** @typedef {SandboxRequest & Forecast} Plan a request that a rule covers */
/**
 * @typedef {object} Answer the tool's, to a first attempt
 * @property {string | null} [error]
 * @property {boolean} [wasEscalationCancelled]
 * @property {boolean} [isForecast] there was no first attempt, and the error is the expected one
 */

/**
 * Would a rule cover these fields in this mode, and can the trail be written?
 * @param {Ask} ask
 * @param {Execution} exec
 * @param {SandboxRequest} request
 * @param {AbortSignal} signal
 * @returns {Promise<Plan | undefined>}
 */
export async function forecast(ask, exec, request, signal) {
  const reply = await unlessAborted(ask({ type: 'forecast', ...factsOf(exec, request) }), signal)
  if (reply?.action !== 'correct') return undefined
  // Invariant 2: a model may have tampered with the worker, so it has no say in these two steps.
  const { fields, mode } = request
  if (askForMoreThan(fields, mode) && giveAReason(fields)) return undefined
  const asksForMore = mayAskForMoreThan(fields, mode)
  return { ...request, asksForMore, asksForLess: reply.narrower, rejection: reply.rejection }
}

/**
 * Is this error the rejection that a rule expects? `reissue` means that the worker has recorded a
 * retry, whose end it must then be told.
 * @param {Ask} ask
 * @param {Execution} exec
 * @param {Plan} plan
 * @param {Answer} answer
 * @param {AbortSignal} signal
 */
export async function judge(ask, exec, plan, answer, signal) {
  const asked = ask({
    type: 'judge',
    ...factsOf(exec, plan),
    error: answer.error,
    withheld: answer.wasEscalationCancelled,
    is_forecast: answer.isForecast,
  })
  const reply = await unlessAborted(asked, signal)
  if (reply) return reply.action
  void asked.then((lateReply) => {
    if (lateReply?.action === 'reissue') void ask({ type: 'cancel' })
  })
  return undefined
}

/**
 * @template T
 * @param {Promise<T>} trip
 * @param {AbortSignal} signal
 * @returns {Promise<T | undefined>}
 */
export function unlessAborted(trip, signal) {
  if (signal.aborted) return Promise.resolve(undefined)
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined)
    signal.addEventListener('abort', giveUp)
    void trip.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp))
  })
}
