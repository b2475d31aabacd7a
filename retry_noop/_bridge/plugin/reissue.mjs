// Sends the corrected call (the inner one) through DSH's whole pipeline, from within the model's
// own call (the outer one), so that the outer call ends as if it had been sent clean.

/** @import { Decision, Execution, Host, Result } from './dsh.js' */

import { attempt } from './attempt.mjs'
import { claim } from './registry.mjs'

/**
 * A result as the post-execute hooks got it, and what they decided.
 * @typedef {{ raw: Result, decision: Promise<Decision> }} Review
 */

/**
 * What a gate or a wrapper threw. DSH runs no hooks after that, so the outer call throws it too.
 * @typedef {{ error: unknown }} Crash
 */

const FIRST = { prepend: true }
/** @type {Decision} */
const ACCEPT = { kind: 'accept' }

/**
 * @param {Host} host
 * @param {Execution} outer
 * @param {Record<string, unknown>} corrected
 * @param {(denial: Result) => Promise<boolean>} takeBack whether to drop an inner call that was denied
 * @returns {Promise<{ final: Result, dispatched: boolean, crash?: Crash, forOuterCall?: Result }>}
 */
export async function reissue(host, outer, corrected, takeBack) {
  // Gateways repeat call ids, so the inner call is known by a signal that only it has.
  const signal = AbortSignal.any([outer.signal])
  const inner = watch(host, signal, takeBack)
  // Gates skip calls that carry the fields, so the corrected call has to pass them itself.
  const final = await host.tools.execute({ ...outer, arguments: corrected, signal }).finally(inner.stop)
  const { dispatched, takenBack, crash, review = { raw: final, decision: Promise.resolve(ACCEPT) } } = inner.seen
  if (takenBack || crash) return { final, dispatched, crash }
  // A DSH that is shutting down takes no more listeners, and has no hooks left either.
  attempt(() => replay(host, outer, review))
  if (review.raw.concludesTurn) outer.concludeTurn()
  return { final, dispatched, forOuterCall: review.raw }
}

/**
 * Follows the inner call through the pipeline.
 * @param {Host} host
 * @param {AbortSignal} signal
 * @param {(denial: Result) => Promise<boolean>} takeBack
 */
function watch({ root }, signal, takeBack) {
  /** @type {{ exec?: Execution, dispatched: boolean, takenBack?: boolean, crash?: Crash, review?: Review }} */
  const seen = { dispatched: false }

  /**
   * @template T
   * @param {() => Promise<T>} next
   */
  async function noticingCrash(next) {
    try {
      return await next()
    } catch (error) {
      seen.crash = { error }
      throw error
    }
  }

  const watchHooks = () =>
    root.on('tools/post-execute', async (exec, raw, next) => {
      if (exec !== seen.exec) return next()
      seen.takenBack = !seen.dispatched && (await takeBack(raw))
      // The hooks will judge the first rejection instead, on the outer call.
      if (seen.takenBack) return ACCEPT
      seen.review = { raw, decision: Promise.resolve().then(next) }
      return seen.review.decision
    }, FIRST)
  let unwatchHooks = watchHooks()

  const unwatchGates = root.on('tools/pre-execute', (exec, next) => {
    // A tool may hand its signal to calls of its own. The inner call comes before those.
    if (!seen.exec && exec.signal === signal) claim((seen.exec = exec))
    return exec === seen.exec ? noticingCrash(next) : next()
  }, FIRST)

  const unwatchWrappers = root.on('tools/execute', async (exec, next) => {
    if (exec !== seen.exec) return next()
    seen.dispatched = true
    const result = await noticingCrash(next)
    // A hook that went to the front while the tool ran must not be missing from the decision.
    unwatchHooks()
    attempt(() => (unwatchHooks = watchHooks()))
    return result
  }, FIRST)

  const stop = () => [unwatchGates, unwatchWrappers, unwatchHooks].forEach((unwatch) => unwatch())
  return { seen, stop }
}

/**
 * Answers the outer call's post-execute with the inner call's decision, so that no hook fires twice.
 * @param {Host} host
 * @param {Execution} outer
 * @param {Review} review
 */
function replay({ root }, outer, review) {
  const unlisten = root.on('tools/post-execute', async (exec, _result, next) => {
    if (exec !== outer) return next()
    const decision = await review.decision
    // DSH renders the outer result anew, from arguments that still hold the fields.
    const keepsContent = decision.kind === 'accept' && !Object.hasOwn(decision, 'value')
    return keepsContent ? { ...decision, content: decision.content ?? review.raw.content } : decision
  }, FIRST)
  const stop = root.on('tools/result', (exec) => {
    if (exec !== outer) return
    unlisten()
    stop()
  })
}
