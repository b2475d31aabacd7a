// The trips to the worker that one call makes. None outlasts its call, and a failed one is a no.

/** @import { Arguments, Execution, Result } from '../dsh.js' */
/** @import { Request } from '../worker/pipe.mjs' */
/** @import { Ask } from '../worker/worker.mjs' */

import { errorOf, factsOf } from './facts.mjs'

/**
 * The fields that were taken off, the mode in which a rule covers them, and whether they ask for more.
 * @typedef {{ fields: Arguments, mode?: string, widens?: boolean }} Plan
 */

// A call waits for its last record, since DSH may exit next, but only this long.
const RECORD_MS = 1000

/**
 * Would a rule cover these fields in this mode?
 * @param {Ask} ask
 * @param {Execution} exec
 * @param {Plan} plan
 * @param {AbortSignal} signal
 * @returns {Promise<Plan | undefined>}
 */
export async function forecast(ask, exec, plan, signal) {
  const reply = await unlessAborted(ask({ type: 'forecast', ...factsOf(exec, plan) }), signal)
  return reply?.action === 'correct' ? { ...plan, widens: reply.widens } : undefined
}

/**
 * Whether the listener has matched the rejection and recorded a retry, which must then be ended.
 * @param {Ask} ask
 * @param {Execution} exec
 * @param {Plan} plan
 * @param {Result} rejection
 * @param {AbortSignal} signal
 */
export async function judge(ask, exec, plan, rejection, signal) {
  const asked = ask({ type: 'judge', ...factsOf(exec, plan), error: errorOf(rejection) })
  const reply = await unlessAborted(asked, signal)
  if (!reply) void asked.then((late) => (late?.action === 'reissue' ? ask({ type: 'cancel' }) : undefined))
  return reply?.action === 'reissue'
}

/**
 * @param {Ask} ask
 * @param {Request} request
 */
export function record(ask, request) {
  return unlessAborted(ask(request), AbortSignal.timeout(RECORD_MS))
}

/**
 * The worker has just answered, so it will outlive DSH to write this, except on Windows.
 * @param {Ask} ask
 * @param {Request} request
 */
export function endRetry(ask, request) {
  return process.platform === 'win32' ? record(ask, request) : void ask(request)
}

/**
 * @template T
 * @param {Promise<T>} trip
 * @param {AbortSignal} signal
 * @returns {Promise<T | undefined>}
 */
function unlessAborted(trip, signal) {
  return new Promise((resolve) => {
    const giveUp = () => resolve(undefined)
    if (signal.aborted) return giveUp()
    signal.addEventListener('abort', giveUp)
    void trip.then(resolve).finally(() => signal.removeEventListener('abort', giveUp))
  })
}
