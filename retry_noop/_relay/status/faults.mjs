// This load's faults: each goes into its note and to stderr once, and stays open until it has ended.

import contract from '../contract.json' with { type: 'json' }
import { tellStderr } from './stderr.mjs'

/** @typedef {keyof typeof contract.remedies} Code */
/**
 * @typedef {object} Fault
 * @property {Date} time
 * @property {Code} code
 * @property {string} cause
 * @property {string} [tool] for a fault of one tool
 * @property {boolean} [lasts] no rescue in this load ends it
 * @property {Date} [ended]
 */
/**
 * @typedef {object} Surroundings
 * @property {(faults: Fault[]) => void} note writes them into the load's note
 * @property {(code: Code) => string} remedyFor
 * @property {() => boolean} isShuttingDown
 */

const MAX_CAUSE = 500
// Past this many, a fault that comes back opens its last entry again, so the note stays small.
const MAX_ENTRIES = 10

export class Faults {
  /** The last fault that stopped every rescue, in words. */
  last = 'retry-noop is being unloaded.'
  /** @type {string | undefined} the same for a change of the host, which lasts as long as the load */
  ofHost
  #surroundings
  /** @type {Fault[]} */
  #faults = []
  /** @type {Set<string>} */
  #toolsLeftAlone = new Set()

  /** @param {Surroundings} surroundings */
  constructor(surroundings) {
    this.#surroundings = surroundings
  }

  /** @param {string} change one that no single tool can cause. No call is touched from now on. */
  standAside(change) {
    if (this.ofHost) return
    const cause = `this DSH has changed: ${change}`
    this.last = this.#open({ code: 'host-changed', cause, lasts: true })
    this.ofHost = this.last
  }

  /**
   * For the worker or the trail.
   * @param {Code} code
   * @param {string} cause
   */
  report(code, cause) {
    this.last = this.#open({ code, cause })
  }

  /**
   * @param {string} tool
   * @param {string} why its call was not rescued
   * @param {boolean} [lasts]
   */
  reportTool(tool, why, lasts) {
    const cause = contract.toolFaultCause.replace('{tool}', () => tool).replace('{why}', () => why)
    this.#open({ code: 'tool-not-rescued', cause, tool, lasts })
  }

  /** @param {string} tool one that may have run when it should not have */
  leaveToolAlone(tool) {
    this.#toolsLeftAlone.add(tool)
  }

  /** @param {string} tool */
  isLeftAlone(tool) {
    return Boolean(this.ofHost) || this.#toolsLeftAlone.has(tool)
  }

  /** The worker has forecast or allowed a rescue, so both it and the trail work. */
  workerWorks() {
    this.#end((fault) => !fault.tool)
  }

  trailWorks() {
    this.#end((fault) => fault.code === 'trail-unwritable')
  }

  /** @param {string} tool one whose call has just been rescued */
  toolWorks(tool) {
    if (!this.isLeftAlone(tool)) this.#end((fault) => fault.tool === tool)
  }

  /**
   * @param {Omit<Fault, 'time'>} found
   * @returns {string} the fault and its remedy, in words
   */
  #open(found) {
    const cause = found.cause.replace(/\p{C}/gu, ' ').slice(0, MAX_CAUSE).toWellFormed()
    const words = `${cause} [${found.code}]. ${this.#surroundings.remedyFor(found.code)}`
    // Anything may fail as DSH shuts down, and that costs no call.
    if (this.#surroundings.isShuttingDown()) return words

    const earlier = this.#faults.findLast(
      (fault) => fault.code === found.code && fault.tool === found.tool,
    )
    const isOpen = earlier !== undefined && !earlier.ended
    if (isOpen && (earlier.lasts || !found.lasts)) return words

    if (earlier && (isOpen || this.#faults.length >= MAX_ENTRIES)) {
      Object.assign(earlier, found, { cause, ended: undefined })
    } else {
      this.#faults.push({ ...found, cause, time: new Date() })
    }
    this.#surroundings.note(this.#faults)
    tellStderr(words)
    return words
  }

  /** @param {(fault: Fault) => boolean} hasEnded */
  #end(hasEnded) {
    const ended = this.#faults.filter((fault) => !fault.ended && !fault.lasts && hasEnded(fault))
    if (ended.length === 0) return
    for (const fault of ended) fault.ended = new Date()
    this.#surroundings.note(this.#faults)
  }
}
