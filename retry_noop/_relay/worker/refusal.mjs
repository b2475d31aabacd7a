/** @import { Code } from '../status/faults.mjs' */

/** Why the worker is not even started. It costs no process, so the next call may ask again. */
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
