// Auto review denies a call that differs from the log, so it alone reads the call as it was sent.
// DSH's own waterfall cannot ask one gate twice, so under Auto review the gates are called one by one.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Execution, Gate, Verdict } from '../host/dsh.js' */

import { isDeepStrictEqual } from 'node:util'

import contract from '../contract.json' with { type: 'json' }
import { replaceArguments } from '../host/arguments.mjs'
import { split } from './fields.mjs'

// The forks of Auto review word the rest of that denial in their own ways.
const SHARED_WORDS = 'disagrees with its logged action'

/**
 * Call it in the tick of the dispatch, while the gates are still those that DSH has read.
 * @param {Host} host
 * @param {Execution} exec
 * @param {Dispatch} dispatch
 * @param {() => Promise<Verdict>} next
 * @returns {(() => Promise<Verdict>) | undefined} passes the corrected call through the gates, if it can
 */
export function wayThroughGates(host, exec, { carrier, innermost }, next) {
  const sent = exec.arguments

  /** @param {Verdict | undefined} verdict */
  function deniesOurChange(verdict) {
    if (verdict?.kind !== 'deny' || !saysCallDiffersFromLog(verdict.reason)) return false
    // Another plugin's change is not ours to hide from the reviewer.
    return isDeepStrictEqual(exec.arguments, split(sent).corrected)
  }

  /** @param {unknown} reason */
  function saysCallDiffersFromLog(reason) {
    if (typeof reason !== 'string' || !reason.includes(SHARED_WORDS)) return false
    // Gates quote commands, so a model could put these words into any gate's denial.
    const dshsOwn = contract.reviewMismatches.map((text) => text.replace('{tool}', () => exec.name))
    if (dshsOwn.includes(reason)) return !lettersIn(sent).includes(lettersIn(reason))
    return host.isUnderAutoReview(exec) && !holdsSharedWords(sent)
  }

  /**
   * @param {Gate[]} gates
   * @returns {Promise<Verdict>}
   */
  async function walk(gates) {
    const gate = gates.shift()
    if (!gate) return innermost(exec)
    let hasPassedItOn = false
    const verdict = await gate(exec, () => {
      hasPassedItOn = true
      return walk(gates)
    })
    if (hasPassedItOn || !deniesOurChange(verdict)) return verdict
    return askWithFields(gate, () => walk(gates))
  }

  /**
   * The reviewer gets the call itself, so that whatever it does to that call holds.
   * @param {Gate} reviewer
   * @param {() => Promise<Verdict>} laterGates they see the corrected call again
   */
  async function askWithFields(reviewer, laterGates) {
    const corrected = exec.arguments
    if (!replaceArguments(exec, sent)) {
      // An earlier gate has made the arguments read-only. They are so in the reviewer's copy too.
      const copy = Object.defineProperty({ ...exec }, 'arguments', { value: sent, writable: false })
      return reviewer(copy, laterGates)
    }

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
        takeFieldsOff()
        return laterGates()
      })
    } finally {
      takeFieldsOff()
    }
  }

  if (host.isUnderAutoReview(exec)) {
    const gates = host.gatesInLine(exec, carrier)
    return gates && (() => walk(gates))
  }
  // The preset may change while the call waits, or have another name in a later release.
  return async () => {
    const verdict = await next()
    const gates = deniesOurChange(verdict) && host.gatesInLine(exec, carrier)
    return gates ? walk(gates) : verdict
  }
}

/** @param {unknown} args Each word counts by itself, as a gate may quote several arguments in a row. */
function holdsSharedWords(args) {
  const letters = lettersIn(args)
  return SHARED_WORDS.split(' ').every((word) => letters.includes(word))
}

/**
 * The letters of every text in a value, in lower case. A gate may tidy a command before it quotes it.
 * @param {unknown} value
 * @returns {string}
 */
function lettersIn(value) {
  if (typeof value === 'string')
    return value
      .normalize('NFKD')
      .toLowerCase()
      .replace(/[^a-z]/g, '')
  if (typeof value !== 'object' || value === null) return ''
  const names = Object.keys(value).map(lettersIn)
  const contents = Object.values(value).map(lettersIn)
  return [...names, ' ', ...contents].join('')
}
