// Auto review denies a call that differs from the log, so it alone reads the call as it was sent.
// DSH's own waterfall cannot ask one gate twice, so under Auto review the gates are called one by one.
// The invariants are listed in call.mjs.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Arguments, Execution, Gate, Verdict } from '../host/dsh.js' */

import { isDeepStrictEqual } from 'node:util'

import { replaceArguments } from '../host/arguments.mjs'
import { split } from './fields.mjs'

// The forks of Auto review word the rest of that denial in their own ways.
const REVIEWERS_WORDS = 'disagrees with its logged action'
const BARE_DECOY = Object.freeze({
  sandbox_permissions: 'danger-full-access',
  justification: 'retry-noop: this call is never to run.',
})

/**
 * Call it in the tick of the dispatch, while the gates are still those that DSH has read.
 * @param {Host} host
 * @param {Execution} exec
 * @param {Dispatch} dispatch
 * @param {() => Promise<Verdict>} next
 * @returns {(() => Promise<Verdict>) | undefined} passes the corrected call through the gates, if it can
 */
export function wayThroughGates(host, exec, dispatch, next) {
  const sent = exec.arguments
  /** @type {Verdict | undefined} what a true reviewer has said to the corrected call */
  let reviewersDenial

  /** @param {Verdict | undefined} verdict */
  function deniesOurChange(verdict) {
    // Invariant 1: another plugin's change is not ours to hide from the reviewer.
    return isInReviewersWords(verdict) && isDeepStrictEqual(exec.arguments, split(sent).corrected)
  }

  /**
   * @param {Gate[]} gates
   * @returns {Promise<Verdict>}
   */
  async function walk(gates) {
    const gate = gates.shift()
    if (!gate) return dispatch.innermost(exec)
    let hasPassedItOn = false
    const verdict = await gate(exec, () => {
      hasPassedItOn = true
      return walk(gates)
    })
    if (hasPassedItOn || !deniesOurChange(verdict)) return verdict
    // Invariant 1: gates quote commands and scripts, so a model can plant those words in any denial.
    if (!(await comparesWithTheLog(gate, exec, sent))) return verdict
    reviewersDenial = verdict
    return askWithFields(gate, () => walk(gates))
  }

  /**
   * The reviewer gets the call itself, so that whatever it does to that call holds.
   * @param {Gate} reviewer
   * @param {() => Promise<Verdict>} laterGates they see the corrected call again
   */
  async function askWithFields(reviewer, laterGates) {
    const corrected = exec.arguments
    // An earlier gate may have made the arguments read-only.
    if (!replaceArguments(exec, sent)) return reviewer(copyWith(exec, sent), laterGates)

    let areFieldsOn = true
    // Once only: if a later gate puts them back, they stay, and the call is never retried. The
    // same holds if the reviewer has made the arguments read-only.
    function takeFieldsOff() {
      if (!areFieldsOn) return
      areFieldsOn = false
      const isRewritten = exec.arguments !== sent
      replaceArguments(exec, isRewritten ? split(exec.arguments).corrected : corrected)
    }

    try {
      return await reviewer(exec, () => {
        // Invariant 1: no gate but the reviewer sees the fields.
        takeFieldsOff()
        return laterGates()
      })
    } finally {
      takeFieldsOff()
    }
  }

  /** The preset may change while the call waits, and a fork may work under another. */
  async function askAgainIfAReviewerDenies() {
    const verdict = await next()
    // Invariant 1: a gate that joined for this dispatch alone would be missing from a second pass.
    if (!deniesOurChange(verdict) || dispatch.hasNewcomer) return verdict
    const gates = host.gatesInLine(exec, dispatch.carrier)
    if (!gates) return verdict
    const secondVerdict = await walk(gates)
    // Invariant 1: any other gate's denial stands, even if it would relent when asked again.
    return reviewersDenial?.reason === verdict.reason ? secondVerdict : verdict
  }

  // The preset earns no gate any trust. It only spares the gates ahead of the reviewer a second pass.
  if (!host.isUnderAutoReview(exec)) return askAgainIfAReviewerDenies
  const gates = host.gatesInLine(exec, dispatch.carrier)
  return gates && (() => walk(gates))
}

/**
 * Asks the gate about two decoys, which have the fields and still differ from the log. Only a gate
 * that compares calls with the log denies both in the reviewer's words.
 * @param {Gate} gate
 * @param {Execution} exec
 * @param {Arguments} sent
 */
async function comparesWithTheLog(gate, exec, sent) {
  // Invariant 1: this one holds no word of the model's, so a gate that quotes it has none to repeat.
  if (!(await deniesDecoy(gate, copyWith(exec, BARE_DECOY)))) return false
  // Invariant 1: a gate may quote a script instead. This one has all that makes it step aside.
  const lookalike = Object.freeze({ ...sent, retry_noop: BARE_DECOY.justification })
  return deniesDecoy(gate, copyWith(exec, lookalike))
}

/**
 * @param {Gate} gate
 * @param {Execution} decoy
 */
async function deniesDecoy(gate, decoy) {
  let hasPassedItOn = false
  try {
    const verdict = await gate(decoy, async () => {
      hasPassedItOn = true
      return { kind: 'deny', reason: 'retry-noop: this call was never to run' }
    })
    return !hasPassedItOn && isInReviewersWords(verdict)
  } catch {
    return false
  }
}

/** @param {Verdict | undefined} verdict */
function isInReviewersWords(verdict) {
  if (verdict?.kind !== 'deny' || typeof verdict.reason !== 'string') return false
  return verdict.reason.includes(REVIEWERS_WORDS)
}

/**
 * @param {Execution} exec
 * @param {Arguments} args they are read-only in the copy, where a change to them would be lost
 */
function copyWith(exec, args) {
  return Object.defineProperty({ ...exec }, 'arguments', { value: args, writable: false })
}
