// Runs the tool for a call that the gates have judged without its fields. The first attempt gets
// the fields back, so that DSH can reject them. The retry gets the corrected call.
// The invariants are listed in call.mjs.

/** @import { Outcome } from '../host/arguments.mjs' */
/** @import { FailedCheck } from '../host/checks.mjs' */
/** @import { Host } from '../host/connect.mjs' */
/** @import { Arguments, Execution, Next, Result } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Converse } from '../worker/worker.mjs' */
/** @import { Account } from './account.mjs' */
/** @import { Answer, Plan } from './trips.mjs' */

import { runWithArguments, runUnchanged } from '../host/arguments.mjs'
import { checkFirstAttempt, checkRetry } from '../host/checks.mjs'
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
 * @property {() => boolean} haveWrappersReturned they may, without waiting for the tool
 */

const MODE_CHANGED =
  'the sandbox mode changed while this call waited, so it did not run; send it again, and if this repeats, without sandbox_permissions and justification'
const NOT_RECORDED =
  'this call was stopped or could not be recorded, so it did not run; send it again without sandbox_permissions and justification'
const RESULT_LOST = 'the tool may have run, but its result is lost'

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
  const isBehindEveryWrapper = dispatch.weKeptOurPlace()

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
  // Invariant 3: if a wrapper has ended the call, its record says that the tool never ran.
  if (call.haveWrappersReturned())
    return ourOwnError('the call had ended before it reached the tool')

  // Invariant 2: a wrapper behind ours would see a wider request that no gate saw, and may grant it.
  if (!isBehindEveryWrapper && plan.asksForMore) {
    account.cannotRetry('outranked')
    return failure(String(plan.rejection))
  }

  const withFields = Object.freeze({ ...corrected, ...plan.fields })
  // Invariant 2: only the tool sees the fields, and its request to escalate is cancelled.
  const runTool = () => runWithArguments(exec, withFields, next)
  const { firstAttempt, wasEscalationCancelled } = await withholdingEscalation(
    host,
    exec,
    plan,
    runTool,
  )
  // `runWithArguments` gives nothing, and runs nothing, if it cannot replace the arguments.
  const areArgumentsReadOnly = firstAttempt === undefined
  if (areArgumentsReadOnly) return runWithNoFirstAttempt(call, plan, next)
  account.toolAnsweredFields(firstAttempt)

  // Invariant 1: a retry would skip a wrapper that is behind ours.
  if (!isBehindEveryWrapper) {
    account.cannotRetry('outranked')
    return firstAttempt
  }
  // DSH fails an attempt that a wrapper has given up on. The check below would blame the tool.
  if (call.haveWrappersReturned()) return firstAttempt
  // Invariant 3: a first attempt that did not go as DSH's do may have acted, so it is not retried.
  const failedCheck = checkFirstAttempt(firstAttempt)
  if (failedCheck) {
    heedFailedCheck(call, failedCheck)
    account.cannotRetry('host-changed')
    return firstAttempt
  }
  // Invariant 3: a tool that has succeeded does not run again, and nor does one that was stopped.
  if (!firstAttempt.result?.isError || signal.aborted) return firstAttempt

  const rejection = firstAttempt.result
  const mayRetry = await askToRetry(call, plan, {
    error: errorOf(rejection),
    wasEscalationCancelled,
  })
  // Invariant 3, never before its record: without one, DSH's answer stands.
  if (!mayRetry) return firstAttempt
  // Invariant 3, at most once: this is the only retry.
  return retry(call, corrected, rejection)
}

/**
 * For a call whose arguments a security plugin has made read-only. The fields cannot go back on, so
 * DSH cannot reject them. The worker is given the rejection that it expected instead.
 * @param {Call} call
 * @param {Plan} plan
 * @param {Next<Result>} next
 * @returns {Promise<Outcome<Result>>}
 */
async function runWithNoFirstAttempt(call, plan, next) {
  const { exec, account, signal } = call
  const mayRetry = await askToRetry(call, plan, { error: plan.rejection, isForecast: true })
  // Invariant 3, never before its record.
  if (!mayRetry) return ourOwnError(NOT_RECORDED)

  const outcome = await runUnchanged(exec, next)
  account.retryEnded(outcome, signal.aborted)
  return outcome
}

/**
 * Puts the tool's error to the worker. True means that the retry is on record, and may run now.
 * @param {Call} call
 * @param {Plan} plan
 * @param {Answer} toolsAnswer
 */
async function askToRetry(call, plan, toolsAnswer) {
  const { host, converse, exec, account, signal } = call
  const conversation = converse()
  const verdict = await judge(conversation, exec, plan, toolsAnswer, signal)
  account.workerJudged(verdict, conversation)

  // Invariant 3, at most once: the worker says `reissue` only to DSH's exact rejection, which
  // comes before the tool does anything.
  // Invariant 3, never before its record: it says so only after it has written that record.
  if (verdict !== 'reissue') return false

  // Invariant 3: the record is of a retry in one mode. In another, the tool would act without one.
  if (host.modeOf(exec) !== plan.mode) {
    account.retryCalledOff('mode-mismatch')
    return false
  }
  // Invariant 3: a wrapper that has stopped waiting may run the call again by itself.
  if (call.haveWrappersReturned() || signal.aborted) {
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
  // `next` works only once on later versions of DSH, so this calls the function behind it.
  const runTool = () => dispatch.innermost(exec)
  const secondAttempt = await runWithArguments(exec, corrected, runTool)

  const offersFields = () => host.offersFields(exec)
  const failedCheck = call.haveWrappersReturned()
    ? undefined
    : checkRetry(secondAttempt, rejection, offersFields)
  if (failedCheck) heedFailedCheck(call, failedCheck)
  // Invariant 3, at most once: a model that reads a rejection sends the call again. So we return
  // the rejection only if we know that the tool has not acted.
  if (failedCheck && !failedCheck.toolMayHaveRun) {
    account.retryCalledOff('host-changed')
    return { result: rejection }
  }

  const hasOutcome = secondAttempt && (secondAttempt.result || secondAttempt.threw)
  const outcome = hasOutcome ? secondAttempt : ourOwnError(RESULT_LOST)
  account.retryEnded(outcome, signal.aborted)
  return outcome
}

/**
 * @param {Call} call
 * @param {FailedCheck} failedCheck
 */
function heedFailedCheck({ host, exec }, failedCheck) {
  // Invariant 3, for later calls: a tool that may have run outside our control is left alone, until
  // DSH loads the relay again.
  if (failedCheck.toolMayHaveRun) host.faults.leaveToolAlone(exec.name)
  host.faults.reportTool(exec.name, failedCheck.what)
}

/**
 * For when there is neither the tool's result nor DSH's rejection to return. It is in our own name.
 * @param {string} cause
 * @returns {Outcome<Result>}
 */
function ourOwnError(cause) {
  return failure(`retry-noop: ${cause}`)
}

/**
 * @param {string} message
 * @returns {Outcome<Result>}
 */
function failure(message) {
  const content = [{ type: 'text', text: `Error: ${message}` }]
  return { result: { isError: true, error: { message }, content } }
}
