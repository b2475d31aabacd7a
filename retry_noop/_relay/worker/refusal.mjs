/** @import { Code } from '../status/faults.mjs' */

/** Why the worker is not even started. */
export class Refusal extends Error {
  /**
   * @param {string} cause
   * @param {Code} [remedy] if it is not that of its code
   * @param {'worker-missing' | 'trail-unwritable'} [code]
   */
  constructor(cause, remedy, code = 'worker-missing') {
    super(cause)
    this.remedy = remedy
    this.code = code
  }
}

/**
 * @template T
 * @param {() => T} step If it fails, the trail cannot be written.
 */
export function needingTheTrail(step) {
  try {
    return step()
  } catch (error) {
    throw new Refusal(/** @type {Error} */ (error).message, undefined, 'trail-unwritable')
  }
}
