// The two attempts at a call that the gates have judged without its fields. The numbers are call.mjs's.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Arguments, Execution, Next, Result } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Ask, Converse } from '../worker/worker.mjs' */
/** @import { Plan } from './trips.mjs' */
/** @typedef {{ host: Host, converse: Converse, exec: Execution, dispatch: Dispatch, signal: AbortSignal, isOver: () => boolean }} Call */
/** @typedef {'gates-saw-fields' | 'outranked' | 'arguments-locked' | 'mode-mismatch' | 'host-changed'} Bar */
/**
 * @typedef {object} Visit what became of a call at the tool
 * @property {Plan} plan
 * @property {Result} [result] what the wrappers got, if the call came this far
 * @property {{ error: unknown }} [threw] what they get in its place
 * @property {boolean} [wasDropped] they had stopped waiting for it
 * @property {boolean} [asSent] the gates saw the fields
 * @property {Result} [first] the tool's answer to the fields
 * @property {Bar} [bar] why a rejection was not put to the worker
 * @property {'judged' | 'retried'} [reached]
 * @property {Promise<unknown>} [recorded]
 */

import { LOCKED, lend } from '../host/arguments.mjs'
import { changeInFirstAttempt, changeInRetry } from '../host/checks.mjs'
import { withholdingEscalation } from './approval.mjs'
import { errorOf } from './facts.mjs'
import { briefly, endRetry, forecast, judge } from './trips.mjs'

const MODE_CHANGED =
  'the sandbox mode changed while this call waited, so it did not run; send it again, and if this repeats, without sandbox_permissions and justification'

/** @type {(call: Call, plan: Plan, next: Next<Result>) => Promise<Visit>} */
export async function rescue(call, plan, next) {
  const { host, converse, exec, dispatch, signal, isOver } = call
  const isWanted = () => !isOver() && !signal.aborted
  // 1: both attempts get these, as the clean call would have, whatever is assigned while we wait.
  const corrected = exec.arguments
  // 1: a retry would skip a wrapper that is behind ours.
  const isInnermost = dispatch.hasLastWord()

  // 2: in another mode, the same fields may be a real escalation.
  for (let mode; (mode = host.modeOf(exec)) !== plan.mode;) {
    const again = await forecast(converse(), exec, { fields: plan.fields, mode }, signal)
    if (!again) return { plan, result: failure(MODE_CHANGED), bar: 'mode-mismatch' }
    plan = again
  }
  // 3: the record may say already that the tool was not reached.
  if (isOver()) return { plan, result: failure('the call had ended before it reached the tool') }

  const sent = Object.freeze({ ...corrected, ...plan.fields })
  const [attempt, wasWithheld] = await withholdingEscalation(host, exec, plan, () =>
    lend(exec, sent, next),
  )
  // DSH freezes a call that has ended, and then throws as its tool returns.
  const change = attempt ? isInnermost && !isOver() && changeInFirstAttempt(attempt) : LOCKED
  if (change) host.standAside(change)
  if (!attempt) return { plan, result: failure(plan.rejection ?? LOCKED), bar: 'arguments-locked' }
  const first = attempt.result ?? failure('')
  const left = { plan, first, result: first, threw: attempt.threw }
  if (change || !isInnermost) return { ...left, bar: change ? 'host-changed' : 'outranked' }
  if (!first.isError || !isWanted()) return left

  const ask = converse()
  const verdict = await judge(ask, exec, plan, first, wasWithheld, signal)
  if (verdict !== 'reissue')
    return verdict === 'no-rejection' ? left : { ...left, reached: 'judged' }
  const isSameMode = plan.mode === host.modeOf(exec)
  if (isWanted() && isSameMode) return { ...left, ...(await retry(call, ask, corrected, first)) }
  return {
    ...left,
    reached: 'judged',
    recorded: briefly(ask({ type: 'cancel', mode_changed: !isSameMode })),
  }
}

/** @type {(call: Call, ask: Ask, corrected: Arguments, rejection: Result) => Promise<Partial<Visit>>} */
async function retry({ host, exec, dispatch, signal, isOver }, ask, corrected, rejection) {
  // Not `next`, which works only once on a later Cordis.
  const attempt = await lend(exec, corrected, () => dispatch.innermost(exec))
  const change = !isOver() && changeInRetry(attempt, rejection, () => host.offersFields(exec))
  if (change) host.standAside(change)
  // 3: a rejection invites the model to send the call again, so it is only for a tool that cannot have run.
  const isRejectedAgain = errorOf(attempt?.result) === errorOf(rejection)
  if (change && (!attempt?.wasRead || isRejectedAgain))
    return { reached: 'judged', recorded: briefly(ask({ type: 'cancel', host_changed: true })) }
  const result = attempt?.result ?? failure(`${change}; the tool may have run`)
  const error = errorOf(result)
  const recorded = endRetry(
    ask,
    error !== null && signal.aborted ? { type: 'cancel' } : { type: 'result', error },
  )
  return { result, threw: attempt?.threw, reached: 'retried', recorded }
}

/** @param {string} message */
export function failure(message) {
  return {
    isError: true,
    error: { message },
    content: [{ type: 'text', text: `Error: ${message}` }],
  }
}
