// Auto review refuses a call that differs from the log, so it alone reads the call as it was sent.
// DSH's own waterfall cannot ask one gate twice, so under Auto review the gates are called one by one.

/** @import { Arguments, Context, Execution, Gate, Verdict } from '../dsh.js' */

import { isDeepStrictEqual } from 'node:util'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { lend, running, split } from './fields.mjs'
import { gatesInLine } from './line.mjs'

/**
 * Call it in the tick of the dispatch, while the gates are still those that DSH has read.
 * @param {Context} root
 * @param {Execution} exec
 * @param {object} carrier
 * @param {() => Promise<Verdict>} next
 * @returns {(() => Promise<Verdict>) | undefined} passes the corrected call through the gates, if it can
 */
export function wayThroughGates(root, exec, carrier, next) {
  const sent = exec.arguments

  /**
   * Only our own change may be hidden from the reviewer.
   * @param {Verdict | undefined} verdict
   */
  const refusesOurChange = (verdict) =>
    verdict?.kind === 'deny' &&
    contract.reviewMismatches.some((text) => text.replace('{tool}', () => exec.name) === verdict.reason) &&
    isDeepStrictEqual(exec.arguments, split(sent).corrected)

  /**
   * @param {Gate[]} gates
   * @returns {Promise<Verdict>}
   */
  async function walk(gates) {
    const gate = gates.shift()
    if (!gate) return { kind: 'allow' }
    let passedOn = false
    const verdict = await gate(exec, () => ((passedOn = true), walk(gates)))
    if (passedOn || !refusesOurChange(verdict)) return verdict
    return (await lend(exec, sent, () => gate(exec, () => running.run(undefined, walk, gates)))) ?? verdict
  }

  if (attempt(() => root.get('permissionPresets')?.current(exec.agent?.session)) === 'auto') {
    const gates = gatesInLine(root, exec, carrier)
    return gates && (() => walk(gates))
  }
  // The preset may change while the call waits, or have another name in a later release.
  return async () => {
    const verdict = await next()
    const gates = refusesOurChange(verdict) && gatesInLine(root, exec, carrier)
    return gates ? walk(gates) : verdict
  }
}
