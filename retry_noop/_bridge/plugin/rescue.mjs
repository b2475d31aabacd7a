// Lets a call run, shows its failure to the worker, and does as the worker says.

/** @import { Execution, Host, Result } from './dsh.js' */
/** @import { Ask, Worker } from './worker.mjs' */

import { carriesFields, errorOf, factsOf, withoutFields } from './facts.mjs'
import { reissue } from './reissue.mjs'

/**
 * @param {Host} host
 * @param {Worker} worker
 * @param {Execution} exec
 * @param {Record<string, unknown>} sent the arguments as the model sent them
 * @param {() => Promise<Result>} next
 * @returns {Promise<Result>}
 */
export async function rescue(host, worker, exec, sent, next) {
  const first = await next()
  // If another fix took the fields off, this error is the tool's own, and the tool may have acted.
  if (!first?.isError || !carriesFields(exec.arguments) || exec.signal.aborted) return first
  const retried = await worker.converse(async (ask) => {
    const approved = await approval(ask, factsOf(host, exec, first), exec.signal)
    return approved ? retry(ask, host, exec, withoutFields(sent)) : undefined
  })
  return retried ?? first
}

/**
 * @param {Ask} ask
 * @param {ReturnType<typeof factsOf>} facts
 * @param {AbortSignal} signal
 */
async function approval(ask, facts, signal) {
  const approved = ask({ type: 'judge', ...facts }).then((reply) => reply?.action === 'reissue')
  await settledOrAborted(approved, signal)
  if (!signal.aborted) return approved
  void approved.then((started) => (started ? ask({ type: 'cancel' }) : undefined))
  return false
}

/**
 * @param {Ask} ask
 * @param {Host} host
 * @param {Execution} exec
 * @param {Record<string, unknown>} corrected
 */
async function retry(ask, host, exec, corrected) {
  /** @type {ReturnType<Ask> | undefined} */
  let told
  /**
   * @param {Result} result
   * @param {boolean} dispatched
   */
  const tell = (result, dispatched) =>
    (told ??= ask(
      result.isError && exec.signal.aborted ? { type: 'cancel' } : { type: 'result', error: errorOf(result), dispatched },
    ))
  // Only a call that never reached the tool can be taken back, so only that one waits for a reply.
  const takeBack = async (/** @type {Result} */ denial) => (await tell(denial, false))?.action === 'keep-first'
  const { final, dispatched, crash, forOuterCall } = await reissue(host, exec, corrected, takeBack)
  void tell(final, dispatched)
  if (crash) throw crash.error
  return forOuterCall
}

/**
 * @param {Promise<unknown>} promise
 * @param {AbortSignal} signal
 */
async function settledOrAborted(promise, signal) {
  const aborted = Promise.withResolvers()
  signal.addEventListener('abort', aborted.resolve)
  await Promise.race([promise, aborted.promise])
  signal.removeEventListener('abort', aborted.resolve)
}
