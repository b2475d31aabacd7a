// This load's faults: each goes into its note and to stderr once, and stays open until it has ended.

import { tellStderr } from './stderr.mjs'

/** @typedef {keyof (typeof import('../contract.json', { with: { type: 'json' } }))['remedies']} Code */
/**
 * @typedef {object} Fault
 * @property {Date} time
 * @property {Code} code
 * @property {string} cause
 * @property {string} [tool] for a fault of one tool
 * @property {boolean} [lasts] no rescue in this load ends it
 * @property {Code} [remedy] if it is not that of its code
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
  /** It lasts as long as the load. */
  hasHostChanged = false
  #surroundings
  /** @type {Fault[]} */
  #faults = []
  /** @type {Set<string>} */
  #toolsLeftAlone = new Set()

  /** @param {Surroundings} surroundings */
  constructor(surroundings) {
    this.#surroundings = surroundings
  }

  get open() {
    return this.#faults.filter((fault) => !fault.ended)
  }

  get latest() {
    return this.#faults.at(-1)
  }

  /** @param {Fault} fault */
  remedyFor(fault) {
    return this.#surroundings.remedyFor(fault.remedy ?? fault.code)
  }

  /** @param {Fault} fault */
  inWords(fault) {
    return `${fault.cause} [${fault.code}]. ${this.remedyFor(fault)}`
  }

  /** @param {string} change one that no single tool can cause. No call is touched from now on. */
  standAside(change) {
    if (this.hasHostChanged) return
    this.hasHostChanged = true
    this.#open({ code: 'host-changed', cause: `this DSH has changed: ${change}`, lasts: true })
  }

  /**
   * For the worker or the trail.
   * @param {Code} code
   * @param {string} cause
   * @param {Code} [remedy]
   */
  report(code, cause, remedy) {
    this.#open({ code, cause, remedy })
  }

  /**
   * @param {string} tool
   * @param {string} why its call was not rescued
   * @param {boolean} [lasts]
   */
  reportTool(tool, why, lasts) {
    const cause = `a call to ${tool} was not rescued (${why}), so either DSH has changed or another plugin alters the call`
    this.#open({ code: 'tool-not-rescued', cause, tool, lasts })
  }

  /** @param {string} tool one that may have run when it should not have */
  leaveToolAlone(tool) {
    this.#toolsLeftAlone.add(tool)
  }

  /** @param {string} tool */
  isLeftAlone(tool) {
    return this.hasHostChanged || this.#toolsLeftAlone.has(tool)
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

  /** @param {Omit<Fault, 'time'>} found */
  #open(found) {
    // Anything may fail as DSH shuts down, and that costs no call.
    if (this.#surroundings.isShuttingDown()) return

    const cause = found.cause.replace(/\p{C}/gu, ' ').slice(0, MAX_CAUSE).toWellFormed()
    const fault = { ...found, cause, time: new Date() }
    const earlier = this.#faults.findLast(
      (one) => one.code === fault.code && one.tool === fault.tool,
    )
    const isOpen = earlier !== undefined && !earlier.ended
    if (isOpen && (earlier.lasts || !fault.lasts)) return

    if (earlier && (isOpen || this.#faults.length >= MAX_ENTRIES)) {
      Object.assign(earlier, fault, { time: earlier.time, ended: undefined })
    } else {
      this.#faults.push(fault)
    }
    this.#surroundings.note(this.#faults)
    tellStderr(this.inWords(fault))
  }

  /** @param {(fault: Fault) => boolean} hasEnded */
  #end(hasEnded) {
    const ended = this.#faults.filter((fault) => !fault.ended && !fault.lasts && hasEnded(fault))
    if (ended.length === 0) return
    for (const fault of ended) fault.ended = new Date()
    this.#surroundings.note(this.#faults)
  }
}
