// Hears what happens to one call, and tells the worker what to record. It has no say in what runs.

/** @import { Outcome } from '../host/arguments.mjs' */
/** @import { Host } from '../host/connect.mjs' */
/** @import { Arguments, Execution, Result } from '../host/dsh.js' */
/** @import { Request } from '../worker/pipe.mjs' */
/** @import { Ask, Converse } from '../worker/worker.mjs' */
/** @import { Plan } from './trips.mjs' */

import { errorOf, factsOf } from './facts.mjs'
import { unlessAborted } from './trips.mjs'

/**
 * @typedef {'gates-saw-fields' | 'outranked' | 'arguments-locked' | 'mode-mismatch' | 'host-changed'} DeclineReason
 */

// A call waits for its last record, since DSH may exit next, but only this long.
const RECORD_MS = 1000

export class Account {
  #host
  #converse
  #exec
  #fields
  #callerSignal

  /** @type {Plan | undefined} the fields and the mode that the record names */
  #plan
  #gatesSawFields = true
  /** @type {DeclineReason | undefined} */
  #declineReason
  /** @type {'gates' | 'wrappers' | 'succeeded' | 'failed'} */
  #stage = 'gates'

  /** @type {Promise<void> | undefined} settles once the tool has returned, if it was reached */
  #toolReturned
  /** @type {Outcome<Result> | undefined} */
  #answerToFields
  /** @type {Outcome<Result> | undefined} */
  #givenToWrappers
  #wrapperStoppedWaiting = false

  /** @type {Ask | undefined} the conversation in which the worker judged a rejection */
  #judgement
  #wasRetried = false
  /** @type {Promise<unknown> | undefined} */
  #lastRecordWritten

  /**
   * @param {Host} host
   * @param {Converse} converse
   * @param {Execution} exec
   * @param {Arguments} fields
   */
  constructor(host, converse, exec, fields) {
    this.#host = host
    this.#converse = converse
    this.#exec = exec
    this.#fields = fields
    this.#callerSignal = exec.signal
  }

  /** @param {Plan} plan */
  correctedUnder(plan) {
    this.#plan = plan
    this.#gatesSawFields = false
  }

  /** @param {DeclineReason} reason */
  cannotRetry(reason) {
    this.#declineReason = reason
  }

  wrappersBegan() {
    this.#stage = 'wrappers'
  }

  leftAlone() {
    this.#plan = this.#host.describeRequest(this.#exec, this.#fields)
    this.#gatesSawFields = true
    this.#declineReason ??= 'gates-saw-fields'
  }

  /**
   * @param {Promise<Outcome<Result>>} outcome
   * @param {AbortSignal} signal
   */
  toolBegan(outcome, signal) {
    // A wrapper has given up already, so the worker was told that the tool had not been reached.
    const runsAfterItsEnding = this.#stage === 'failed' && this.#gatesSawFields
    this.#givenToWrappers = undefined
    this.#toolReturned = outcome.then((given) => {
      this.#givenToWrappers = given
      this.#wrapperStoppedWaiting = this.#stage !== 'wrappers' || signal.aborted
      if (runsAfterItsEnding) void this.#tellEnding(given.result).catch(this.#host.onError)
    })
  }

  /** @param {Outcome<Result>} outcome */
  toolAnsweredFields(outcome) {
    this.#answerToFields = outcome
  }

  /**
   * @param {string | undefined} verdict
   * @param {Ask} ask
   */
  workerJudged(verdict, ask) {
    if (verdict !== 'no-rejection') this.#judgement = ask
  }

  /** @param {'cancelled' | 'mode-mismatch' | 'host-changed'} reason */
  retryCalledOff(reason) {
    const bar = reason === 'cancelled' ? null : reason
    const written = this.#judgement?.({ type: 'cancel', bar })
    this.#lastRecordWritten = written && briefly(written)
  }

  /**
   * @param {Outcome<Result>} outcome
   * @param {boolean} wasStopped
   */
  retryEnded({ result }, wasStopped) {
    this.#wasRetried = true
    const error = errorOf(result)
    if (error === null) this.#host.faults.toolWorks(this.#exec.name)
    /** @type {Request} */
    const request = error !== null && wasStopped ? { type: 'cancel' } : { type: 'result', error }
    const written = this.#judgement?.(request)
    if (written && !this.#judgement?.outlivesDsh()) this.#lastRecordWritten = briefly(written)
  }

  /** @param {Result | undefined} result nothing if a wrapper threw */
  async wrappersReturned(result) {
    this.#stage = result && !result.isError ? 'succeeded' : 'failed'
    const tell = () => this.#tellEnding(result).catch(this.#host.onError)
    // The call does not wait for a tool that a wrapper has given up on.
    if (this.#toolReturned && !this.#givenToWrappers) void this.#toolReturned.then(tell)
    else await tell()
  }

  /** @param {Result} result */
  async callEnded(result) {
    // A wrapper that got ahead of ours has answered the call.
    if (this.#stage === 'gates' && !result.isError) await this.#tellEnding(result)
    await this.#toolReturned
  }

  /** @param {Result | undefined} result how the wrappers ended the call */
  async #tellEnding(result) {
    if (!this.#needsEnding(result)) {
      await this.#lastRecordWritten
      return
    }
    const send = () => this.#converse()(this.#ending(result))
    const sendUntilHeard = async () => {
      const reply = await send()
      // A new worker is worth starting for a call that has run.
      if (!reply && this.#ranWithUnseenFields()) await send()
    }
    await briefly(sendUntilHeard())
  }

  /** @param {Result | undefined} result */
  #needsEnding(result) {
    if (this.#wasRetried) return false
    if (this.#declineReason === 'host-changed') return true
    if (this.#ranWithUnseenFields() && !this.#plan?.asksForLess && !this.#plan?.asksForMore)
      return false
    return !this.#judgement || this.#wrapperChangedResult(result)
  }

  /**
   * The keys are those of `Ending` in protocol.py.
   * @param {Result | undefined} result
   * @returns {Request}
   */
  #ending(result) {
    const error = errorOf(result)
    const answer = this.#answerToFields
    // A throw hides what the tool said, so then a wrapper's success is all that is known.
    const isAnswerKnown = answer && !(answer.threw && error === null)
    const request = this.#plan ?? this.#host.describeRequest(this.#exec, this.#fields)
    return {
      type: 'ending',
      ...factsOf(this.#exec, request),
      corrected: !this.#gatesSawFields,
      reached: Boolean(this.#givenToWrappers),
      first: isAnswerKnown ? { error: errorOf(answer.result) } : null,
      bar: this.#declineReason,
      overruled: this.#wrapperChangedResult(result),
      error,
      cancelled: this.#callerSignal?.aborted,
    }
  }

  #ranWithUnseenFields() {
    return !this.#gatesSawFields && errorOf(this.#answerToFields?.result) === null
  }

  /**
   * Whether the call's ending is a wrapper's doing. One that only decorates our error changes nothing.
   * @param {Result | undefined} result
   */
  #wrapperChangedResult(result) {
    const error = errorOf(result)
    if (error === null || !this.#givenToWrappers) return true
    if (this.#wrapperStoppedWaiting) return false
    return !error.includes(errorOf(this.#givenToWrappers.result) ?? '')
  }
}

/** @param {Promise<unknown>} trip */
function briefly(trip) {
  return unlessAborted(trip, AbortSignal.timeout(RECORD_MS))
}
