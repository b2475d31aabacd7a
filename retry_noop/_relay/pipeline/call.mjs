// Decides what the gates see of one call, and whether that call may be rescued.
//
// DSH passes a call through other plugins' gates, which may deny it, and then through their
// wrappers, which run around the tool. "The fields" are sandbox_permissions and justification, and
// "the corrected call" is the call without them.
//
// Three invariants keep a rescue safe. Each line that enforces one, in whichever file, is
// labelled with its number.
//   Invariant 1. The gates judge the call that will run.
//   Invariant 2. The first attempt can gain no access that the gates did not see.
//   Invariant 3. The tool acts at most once, and never before its record is written.
//
// The rules are the Python worker's, and a rescue needs its yes. Invariants 1 and 2 hold whatever it
// says. What happens is reported to the `account`, which works out the record. No decision reads
// anything from the account.

/** @import { Outcome } from '../host/arguments.mjs' */
/** @import { Host } from '../host/connect.mjs' */
/** @import { Execution, Next, Result, Verdict } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Converse } from '../worker/worker.mjs' */
/** @import { Plan } from './trips.mjs' */

import { replaceArguments, runUnchanged } from '../host/arguments.mjs'
import { Account } from './account.mjs'
import { carriesFields, split } from './fields.mjs'
import { rescue } from './rescue.mjs'
import { wayThroughGates } from './review.mjs'
import { forecast } from './trips.mjs'

/**
 * Returns the steps that join.mjs puts into DSH's pipeline for this call, in their order.
 * @param {Host} host
 * @param {Converse} converse opens a conversation with the worker
 * @param {Execution} exec DSH's object for the call
 */
export function stepsFor(host, converse, exec) {
  const sentArguments = exec.arguments
  const callerSignal = exec.signal
  const { fields, corrected } = split(sentArguments)
  const account = new Account(host, converse, exec, fields)
  /** @type {Plan | undefined} set only as the gates are shown the corrected call */
  let plan
  let wrappersHaveReturned = false

  // Resolves to a plan if a rule covers the call. Asked now, so that no time is lost at the gates.
  const request = host.describeRequest(exec, fields)
  const planFromWorker = forecast(converse(), exec, request, stopSignal()).catch(host.onError)

  /** Aborts when the caller or a wrapper stops the call. A wrapper may have replaced the signal. */
  function stopSignal() {
    const signals = [exec.signal, callerSignal].filter((signal) => signal instanceof AbortSignal)
    return AbortSignal.any(signals)
  }

  /**
   * Runs ahead of every gate.
   * @param {Next<Verdict>} next
   * @param {Dispatch} dispatch
   */
  async function beforeGates(next, dispatch) {
    // Invariant 1: a gate that is ahead of ours has seen the fields, so they stay on the call.
    const isAheadOfEveryGate = dispatch.weKeptOurPlace()
    const askGates = isAheadOfEveryGate ? wayThroughGates(host, exec, dispatch, next) : undefined
    if (!askGates) {
      account.cannotRetry('outranked')
      return next()
    }

    const offeredPlan = await planFromWorker
    // Invariant 1: the plan is for the arguments as sent, and another plugin may have changed them.
    if (!offeredPlan || exec.arguments !== sentArguments) {
      account.cannotRetry('gates-saw-fields')
      return next()
    }

    // Invariant 1: some gates wave through any call with the fields, trusting that DSH will ask the
    // user. The call that will run has no fields, so that is the one which they must be shown.
    const isCorrected = replaceArguments(exec, corrected)
    if (!isCorrected) {
      account.cannotRetry('arguments-locked')
      return next()
    }
    // Invariant 1: only a call with a plan is retried, and it gets one only here.
    plan = offeredPlan
    account.correctedUnder(plan)
    return askGates()
  }

  /**
   * Runs around every wrapper.
   * @param {Next<Result>} next
   */
  async function aroundWrappers(next) {
    account.wrappersBegan()
    /** @type {Result | undefined} nothing if a wrapper throws */
    let result
    try {
      result = await next()
      return result
    } finally {
      wrappersHaveReturned = true
      // Awaited outside the wrappers, so that writing the last record cannot make one time out.
      await account.wrappersReturned(result)
    }
  }

  /**
   * Runs behind every wrapper, so `next` is the tool.
   * @param {Next<Result>} next
   * @param {Dispatch} dispatch
   */
  async function aroundTool(next, dispatch) {
    // A wrapper that times out aborts its own signal, and then takes it off the call. So keep it.
    const signal = stopSignal()
    const haveWrappersReturned = () => wrappersHaveReturned
    const call = { host, converse, exec, account, dispatch, signal, haveWrappersReturned }

    // Invariant 1: never retry if the gates saw the fields, or if a plugin has put them back.
    const outcome =
      plan && !carriesFields(exec.arguments)
        ? rescue(call, plan, next).catch(reportOurOwnThrow)
        : leaveAlone(next)
    account.toolBegan(outcome, signal)

    const { result, threw } = await outcome
    if (threw) throw threw.error
    return result
  }

  /** @param {Next<Result>} next */
  async function leaveAlone(next) {
    account.leftAlone()
    const outcome = await runUnchanged(exec, next)
    account.toolAnsweredFields(outcome)
    return outcome
  }

  /**
   * @param {unknown} error
   * @returns {Outcome<Result>}
   */
  function reportOurOwnThrow(error) {
    host.onError(error)
    return { threw: { error } }
  }

  /** @param {Result} result the final one, after every hook */
  function afterResult(result) {
    return account.callEnded(result)
  }

  return { beforeGates, aroundWrappers, aroundTool, afterResult }
}
