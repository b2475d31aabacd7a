// The trips to the worker that one call makes. None outlasts its call, and a failed one is a no.

/** @import { Arguments, Execution, Result } from '../host/dsh.js' */
/** @import { Request } from '../worker/pipe.mjs' */
/** @import { Ask, Converse } from '../worker/worker.mjs' */
/** @import { Visit } from './rescue.mjs' */

import { errorOf, factsOf } from './facts.mjs'

/**
 * The fields that were taken off, the mode in which a rule covers them, and the worker's forecast.
 * @typedef {{ fields: Arguments, mode?: string, widens?: boolean, narrower?: boolean, rejection?: string }} Plan
 */

// A call waits for its last record, since DSH may exit next, but only this long.
const RECORD_MS = 1000

/**
 * Would a rule cover these fields in this mode?
 * @type {(ask: Ask, exec: Execution, plan: Plan, signal: AbortSignal) => Promise<Plan | undefined>}
 */
export async function forecast(ask, exec, plan, signal) {
  const reply = await unlessAborted(ask({ type: 'forecast', ...factsOf(exec, plan) }), signal)
  return reply?.action === 'correct' ? { ...reply, ...plan } : undefined
}

/**
 * `reissue` means that the listener has matched the rejection and recorded a retry, which must then be ended.
 * @type {(ask: Ask, exec: Execution, plan: Plan, first: Result, withheld: boolean, signal: AbortSignal) => Promise<string | undefined>}
 */
export async function judge(ask, exec, plan, first, withheld, signal) {
  const asked = ask({ type: 'judge', ...factsOf(exec, plan), error: errorOf(first), withheld })
  const reply = await unlessAborted(asked, signal)
  if (!reply)
    void asked.then((late) => (late?.action === 'reissue' ? ask({ type: 'cancel' }) : undefined))
  return reply?.action
}

/**
 * For a call that ends with no retry of ours. A wrapper may have answered it, or run it past our listener.
 * @type {(converse: Converse, exec: Execution, visit: Visit, last: Result | undefined, cancelled: boolean) => unknown}
 */
export function tellEnding(
  converse,
  exec,
  { plan, result, threw, wasDropped, asSent, first, bar, reached, recorded },
  last,
  cancelled,
) {
  const ranWithItsFields = first && !first.isError && !asSent
  if (reached === 'retried' || (ranWithItsFields && !plan.narrower && !plan.widens)) return recorded
  const error = errorOf(last)
  const overruled =
    error === null || !result || (!wasDropped && !error.includes(errorOf(result) ?? ''))
  if (reached && !overruled) return recorded
  // A throw hides what the tool said, so then a wrapper's success is all that is known.
  const said = first && !(threw && error === null) ? { error: errorOf(first) } : null
  const ending = {
    corrected: !asSent,
    reached: !!result,
    first: said,
    bar,
    overruled,
    error,
    cancelled,
  }
  const send = () => converse()({ type: 'ending', ...factsOf(exec, plan), ...ending })
  // A new worker is worth starting for a call that has run.
  return briefly(send().then((reply) => reply ?? (ranWithItsFields ? send() : undefined)))
}

/** @param {Promise<unknown>} trip */
export function briefly(trip) {
  return unlessAborted(trip, AbortSignal.timeout(RECORD_MS))
}

/**
 * The worker has just answered, so it will outlive DSH to write this, except on Windows.
 * @type {(ask: Ask, request: Request) => Promise<unknown> | undefined}
 */
export function endRetry(ask, request) {
  return process.platform === 'win32' ? briefly(ask(request)) : void ask(request)
}

/** @type {<T>(trip: Promise<T>, signal: AbortSignal) => Promise<T | undefined>} */
function unlessAborted(trip, signal) {
  return new Promise((resolve) => {
    const giveUp = () => resolve(undefined)
    if (signal.aborted) return giveUp()
    signal.addEventListener('abort', giveUp)
    void trip.then(resolve).finally(() => signal.removeEventListener('abort', giveUp))
  })
}
