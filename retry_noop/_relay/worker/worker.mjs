// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Config } from '../host/dsh.js' */
/** @import { Code, Faults } from '../status/faults.mjs' */
/** @import { Reply, Request } from './pipe.mjs' */

import { Exposure } from './exposure.mjs'
import { commandFor, missingFile } from './launch.mjs'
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
const CANNOT_START = 'the worker cannot be started'

export class Worker {
  #config
  #trail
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
   * @param {Faults} faults
   */
  constructor(config, trail, faults) {
    this.#config = config
    this.#trail = trail
    this.#faults = faults
    this.exposure = new Exposure([`${config.python}`, `${config.worker}`], trail)
  }

  /** Starts nothing. A file that is missing would cost the next call, so it is a fault at once. */
  checkFiles() {
    const missing = missingFile(this.#config)
    if (missing) this.#faults.report('worker-missing', `${CANNOT_START}: ${missing}`)
    return !missing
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
      if (reply) this.#hear(reply, request)
      return reply
    }
  }

  stop() {
    this.#stopped = true
    this.#pipe?.end()
  }

  /**
   * @param {Reply} reply
   * @param {Request} request
   */
  #hear({ action, fault, tool_fault: toolFault }, request) {
    this.#faultsInARow = 0
    if (toolFault) this.#faults.reportTool(String(request.tool), toolFault.why, toolFault.lasts)

    if (fault) {
      this.#faults.report('trail-unwritable', `the audit trail cannot be written: ${fault}`)
      // The worker may hold the end of a retry until there is room for it.
      clearTimeout(this.#recheck)
      this.#recheck = setTimeout(() => this.converse()({ type: 'report' }), RECHECK_MS).unref()
    } else if (action === 'correct' || action === 'reissue') {
      this.#faults.workerWorks()
    } else if (action === 'show') {
      // Only these answers follow a check of the trail. A short record may fit on a full disk.
      this.#faults.trailWorks()
    }
  }

  #connect() {
    if (this.#stopped || performance.now() < this.#pausedUntil) return undefined
    const isRunning = this.#pipe && !this.#pipe.isClosed
    if (!isRunning) {
      if (!this.checkFiles()) return undefined
      if (!this.exposure.cause) this.exposure.checkThePast()
    }
    // A running worker may still import, so it too is given up when a new session exposes it.
    if (this.exposure.cause) {
      this.#faults.reportExposure(`${CANNOT_START}: ${this.exposure.cause}`)
      return undefined
    }
    if (isRunning) return this.#pipe

    try {
      const command = commandFor(this.#config, this.#trail, this.exposure)
      this.#pipe = new Pipe(command, (code, cause) => this.#fail(code, cause))
      return this.#pipe
    } catch (error) {
      this.#fail('worker-missing', `${CANNOT_START}: ${error}`)
      return undefined
    }
  }

  /**
   * @param {Code} code
   * @param {string} cause
   */
  #fail(code, cause) {
    this.#faultsInARow += 1
    const excess = this.#faultsInARow - FAULTS_BY_CHANCE
    if (excess > 0) {
      this.#pausedUntil = performance.now() + Math.min(1000 * 2 ** excess, MAX_PAUSE_MS)
    }
    this.#faults.report(code, cause)
  }
}
