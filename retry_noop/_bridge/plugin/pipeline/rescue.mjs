// Runs the tool for a call that the gates have judged without its fields. The first attempt gets
// the fields back, so that DSH can reject them. The retry gets the corrected call.
// The invariants are listed in call.mjs.

/** @import { Outcome } from '../host/arguments.mjs' */
/** @import { Change } from '../host/checks.mjs' */
/** @import { Host } from '../host/connect.mjs' */
/** @import { Arguments, Execution, Next, Result } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Converse } from '../worker/worker.mjs' */
/** @import { Account } from './account.mjs' */
/** @import { Answer, Plan } from './trips.mjs' */

import { lend, runAs } from '../host/arguments.mjs'
import { changeInFirstAttempt, changeInRetry } from '../host/checks.mjs'
import { withholdingEscalation } from './approval.mjs'
import { errorOf } from './facts.mjs'
import { forecast, judge } from './trips.mjs'

/**
 * @typedef {object} Call
 * @property {Host} host
 * @property {Converse} converse opens a conversation with the worker
 * @property {Execution} exec DSH's object for the call
 * @property {Account} account is told what happens, and is never asked
 * @property {Dispatch} dispatch this call's pass through the wrappers
 * @property {AbortSignal} signal aborts when the caller or a wrapper stops the call
 * @property {() => boolean} hasEnded whether the wrappers have returned without waiting for us
 */

const MODE_CHANGED =
  'the sandbox mode changed while this call waited, so it did not run; send it again, and if this repeats, without sandbox_permissions and justification'
const NOT_RECORDED =
  'this call could not be put on record, so it did not run; send it again without sandbox_permissions and justification'

/**
 * @param {Call} call
 * @param {Plan} plan
 * @param {Next<Result>} next runs the tool
 * @returns {Promise<Outcome<Result>>} what the wrappers get
 */
export async function rescue(call, plan, next) {
  const { host, converse, exec, account, dispatch, signal } = call
  // Invariant 1: both attempts use these arguments, whatever is assigned while we wait.
  const corrected = exec.arguments
  // Invariant 1: a retry would skip a wrapper that is behind ours.
  const isBehindEveryWrapper = dispatch.hasLastWord()

  // Invariant 2: in another mode, the same fields may be a real escalation. So we ask again.
  while (host.modeOf(exec) !== plan.mode) {
    const request = host.describeRequest(exec, plan.fields)
    const newPlan = await forecast(converse(), exec, request, signal)
    if (!newPlan) {
      account.cannotRetry('mode-mismatch')
      return ourOwnError(MODE_CHANGED)
    }
    plan = newPlan
    account.correctedUnder(plan)
  }
  // Invariant 3: the record may say already that the tool was not reached.
  if (call.hasEnded()) return ourOwnError('the call had ended before it reached the tool')

  const withFields = Object.freeze({ ...corrected, ...plan.fields })
  // Invariant 2: only the tool is lent the fields, and its request to escalate is cancelled.
  const runTool = () => lend(exec, withFields, next)
  const { first, wasEscalationCancelled } = await withholdingEscalation(host, exec, plan, runTool)
  if (!first) return runWithNoFirstAttempt(call, plan, next)
  account.toolAnsweredFields(first)

  if (!isBehindEveryWrapper) {
    account.cannotRetry('outranked')
    return first
  }
  // DSH freezes a call that has ended, and then throws as its tool returns. That is no change.
  if (call.hasEnded()) return first
  const change = changeInFirstAttempt(first)
  if (change) {
    heedFailedCheck(call, change)
    account.cannotRetry('host-changed')
    return first
  }
  // Invariant 3: a tool that has succeeded does not run again.
  if (!first.result?.isError || signal.aborted) return first

  const answer = { error: errorOf(first.result), withheld: wasEscalationCancelled }
  const isOnRecord = await recordRetry(call, plan, answer)
  if (!isOnRecord) return first
  return retry(call, corrected, first.result)
}

/**
 * A security plugin has made the arguments read-only since the gates saw them. The fields cannot
 * go back on, so the worker judges the rejection that it has forecast.
 * @param {Call} call
 * @param {Plan} plan
 * @param {Next<Result>} next
 * @returns {Promise<Outcome<Result>>}
 */
async function runWithNoFirstAttempt(call, plan, next) {
  const { exec, account, signal } = call
  // Invariant 3: the tool runs only after its record, here too.
  const isOnRecord = await recordRetry(call, plan, { error: plan.rejection ?? '', withheld: false })
  if (!isOnRecord) return ourOwnError(NOT_RECORDED)

  const outcome = await runAs(exec, next)
  account.retryEnded(outcome, signal.aborted)
  return outcome
}

/**
 * Puts an error to the worker. True means that the retry is on record, and may run now.
 * @param {Call} call
 * @param {Plan} plan
 * @param {Answer} answer
 */
async function recordRetry(call, plan, answer) {
  const { host, converse, exec, account, signal } = call
  const ask = converse()
  const verdict = await judge(ask, exec, plan, answer, signal)
  account.workerJudged(verdict, ask)

  // Invariant 3, at most once: the worker says `reissue` only to DSH's exact rejection, which
  // comes before the tool does anything.
  // Invariant 3, never before its record: it says so only after it has written that record.
  if (verdict !== 'reissue') return false

  // Invariant 3: the record names a mode, so the retry runs in that mode or not at all.
  if (host.modeOf(exec) !== plan.mode) {
    account.retryCalledOff('mode-mismatch')
    return false
  }
  // Invariant 3: a wrapper that has stopped waiting may run the call again by itself.
  if (call.hasEnded() || signal.aborted) {
    account.retryCalledOff('cancelled')
    return false
  }
  return true
}

/**
 * @param {Call} call
 * @param {Arguments} corrected
 * @param {Result} rejection
 * @returns {Promise<Outcome<Result>>}
 */
async function retry(call, corrected, rejection) {
  const { host, exec, account, dispatch, signal } = call
  // Invariant 3: this is the only retry. It cannot use `next`, which a later Cordis runs only once.
  const second = await lend(exec, corrected, () => dispatch.innermost(exec))

  const isDshsTool = () => host.offersFields(exec)
  const change = call.hasEnded() ? undefined : changeInRetry(second, rejection, isDshsTool)
  if (change) heedFailedCheck(call, change)
  // Invariant 3: the model answers a rejection by sending the call again. So it gets the rejection
  // only if the tool cannot have acted.
  if (change && !change.toolMayHaveRun) {
    account.retryCalledOff('host-changed')
    return { result: rejection }
  }

  const hasOutcome = second && (second.result || second.threw)
  const outcome = hasOutcome ? second : ourOwnError('the tool may have run, but its result is lost')
  account.retryEnded(outcome, signal.aborted)
  return outcome
}

/**
 * @param {Call} call
 * @param {Change} change
 */
function heedFailedCheck({ host, exec, account }, change) {
  // Invariant 3: a tool that may have run outside our control is not rescued again in this load.
  if (change.toolMayHaveRun) host.faults.leaveToolAlone(exec.name)
  account.checkFailed(change)
}

/**
 * For a call that can end neither as if clean nor with DSH's answer. It never borrows DSH's words.
 * @param {string} cause
 * @returns {Outcome<Result>}
 */
function ourOwnError(cause) {
  const message = `retry-noop: ${cause}`
  const content = [{ type: 'text', text: `Error: ${message}` }]
  return { result: { isError: true, error: { message }, content } }
}
