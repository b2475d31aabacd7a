// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Config } from '../host/dsh.js' */
/** @import { Code, Faults } from '../status/faults.mjs' */
/** @import { Reply, Request } from './pipe.mjs' */

import contract from '../contract.json' with { type: 'json' }
import { Pipe } from './pipe.mjs'

/**
 * Resolves to nothing if the worker fails first. Never rejects.
 * @typedef {(request: Request) => Promise<Reply | undefined>} Ask
 * @typedef {() => Ask} Converse
 */

// One call's worth: its forecast, and the record of its rejection.
const FAULTS_BY_CHANCE = 2
const MAX_PAUSE_MS = 30_000
const RECHECK_MS = 1000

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
  /** @type {NodeJS.Timeout | undefined} */
  #recheck

  /**
   * @param {Config} config
   * @param {string} trail
   * @param {Pick<Faults, 'report' | 'recover'>} faults
   */
  constructor({ python, build, sdk, ...settings }, trail, faults) {
    this.#python = python
    this.#start = {
      protocol: contract.protocol,
      trail,
      settings,
      build: sdk ? null : String(build),
    }
    this.#faults = faults
  }

  /**
   * One conversation, all of it with the same process.
   * @returns {Ask}
   */
  converse() {
    const pipe = this.#connect()
    this.#lastId += 1
    const id = this.#lastId
    return async (request) => {
      const reply = await pipe?.send(id, request)
      if (reply) this.#hear(reply)
      return reply
    }
  }

  stop() {
    this.#stopped = true
    this.#pipe?.end()
  }

  /** @param {Reply} reply Each tells how the trail stands. */
  #hear({ fault }) {
    this.#faultsInARow = 0
    clearTimeout(this.#recheck)
    if (!fault) return this.#faults.recover()
    this.#faults.report('trail-unwritable', `the audit trail cannot be written: ${fault}`)
    // The worker may hold the end of a retry until there is room for it.
    this.#recheck = setTimeout(() => this.converse()({ type: 'report' }), RECHECK_MS).unref()
  }

  #connect() {
    if (this.#stopped || performance.now() < this.#pausedUntil) return undefined
    try {
      this.#pipe ??= new Pipe(this.#python, this.#start, (code, cause) => this.#fail(code, cause))
      return this.#pipe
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
    this.#faultsInARow += 1
    const excess = this.#faultsInARow - FAULTS_BY_CHANCE
    if (excess > 0)
      this.#pausedUntil = performance.now() + Math.min(1000 * 2 ** excess, MAX_PAUSE_MS)
    this.#faults.report(code, cause)
  }
}
