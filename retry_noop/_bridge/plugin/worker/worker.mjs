// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Config } from '../dsh.js' */
/** @import { Code, Faults } from '../status/faults.mjs' */
/** @import { Reply, Request } from './pipe.mjs' */

import contract from '../contract.json' with { type: 'json' }
import { Pipe } from './pipe.mjs'

/**
 * Resolves to nothing if the worker fails first. Never rejects.
 * @typedef {(request: Request) => Promise<Reply | undefined>} Ask
 */

// One call's worth: its forecast, and the record of its rejection.
const FAULTS_BY_CHANCE = 2
const MAX_PAUSE_MS = 30_000

export class Worker {
  #python
  #start
  #faults
  /** @type {Pipe | undefined} */
  #pipe
  #lastId = 0
  #faultsInARow = 0
  #pausedUntil = 0
  #stopped = false

  /**
   * @param {Config} config
   * @param {string} trail
   * @param {Pick<Faults, 'report' | 'recover'>} faults
   */
  constructor({ python, build, sdk, ...settings }, trail, faults) {
    this.#python = python
    this.#start = { protocol: contract.protocol, trail, settings }
    this.#faults = faults
  }

  /**
   * One conversation, all of it with the same process.
   * @returns {Ask}
   */
  converse() {
    const pipe = this.#connect()
    const id = ++this.#lastId
    return async (request) => {
      const reply = await pipe?.send(id, request)
      if (reply?.fault) this.#faults.report('trail-unwritable', `the audit trail cannot be written: ${reply.fault}`)
      if (reply?.recorded) {
        this.#faultsInARow = 0
        if (!reply.fault) this.#faults.recover()
      }
      return reply
    }
  }

  stop() {
    this.#stopped = true
    this.#pipe?.end()
  }

  #connect() {
    if (this.#stopped || performance.now() < this.#pausedUntil) return undefined
    try {
      return (this.#pipe ??= new Pipe(this.#python, this.#start, (code, cause) => this.#fail(code, cause)))
    } catch (error) {
      this.#fail('worker-missing', `the worker cannot be started: ${error}`)
      return undefined
    }
  }

  /**
   * @param {Code} code
   * @param {string} cause
   */
  #fail(code, cause) {
    this.#pipe = undefined
    const excess = ++this.#faultsInARow - FAULTS_BY_CHANCE
    if (excess > 0) this.#pausedUntil = performance.now() + Math.min(1000 * 2 ** excess, MAX_PAUSE_MS)
    this.#faults.report(code, cause)
  }
}
