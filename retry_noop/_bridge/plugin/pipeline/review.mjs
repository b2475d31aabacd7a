// Auto review refuses a call that differs from the log, so it alone reads the call as it was sent.
// DSH's own waterfall cannot ask one gate twice, so under Auto review the gates are called one by one.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Execution, Gate, Verdict } from '../host/dsh.js' */

import { isDeepStrictEqual } from 'node:util'

import contract from '../contract.json' with { type: 'json' }
import { lend, running } from '../host/arguments.mjs'
import { split } from './fields.mjs'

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

  /**
   * Only our own change may be hidden from the reviewer.
   * @param {Verdict | undefined} verdict
   */
  const refusesOurChange = (verdict) =>
    verdict?.kind === 'deny' &&
    contract.reviewMismatches.some(
      (text) => text.replace('{tool}', () => exec.name) === verdict.reason,
    ) &&
    isDeepStrictEqual(exec.arguments, split(sent).corrected)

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
    if (hasPassedItOn || !refusesOurChange(verdict)) return verdict

    // The gates behind the reviewer run outside this call's loan, so they see the corrected call.
    const laterGates = () => running.run(undefined, walk, gates)
    const again = await lend(exec, sent, () => gate(exec, laterGates))
    if (again?.threw) throw again.threw.error
    return again?.result ?? verdict
  }

  if (host.isUnderAutoReview(exec)) {
    const gates = host.gatesInLine(exec, carrier)
    return gates && (() => walk(gates))
  }
  // The preset may change while the call waits, or have another name in a later release.
  return async () => {
    const verdict = await next()
    const gates = refusesOurChange(verdict) && host.gatesInLine(exec, carrier)
    return gates ? walk(gates) : verdict
  }
}
