// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Config } from '../host/dsh.js' */
/** @import { Code, Faults } from '../status/faults.mjs' */
/** @import { Reply, Request } from './pipe.mjs' */

import { existsSync } from 'node:fs'
import { isAbsolute } from 'node:path'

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
   * @param {Faults} faults
   */
  constructor({ python, build, sdk, ...settings }, trail, faults) {
    this.#python = python
    this.#start = {
      trail,
      settings,
      is_dsh_patch: sdk === true,
    }
    this.#faults = faults
  }

  /**
   * Starts nothing. A Python that is missing would cost the next call, so it is a fault at once.
   * @returns {string | undefined} its path, if it is there
   */
  checkPython() {
    const python = this.#python
    const isPath = typeof python === 'string' && isAbsolute(python)
    if (isPath && existsSync(python)) return python
    const cause = isPath
      ? `${python} is gone`
      : `"python" in the retry-noop row must be an absolute path, not ${JSON.stringify(python)}`
    this.#faults.report('worker-missing', `the worker cannot be started: ${cause}`)
    return undefined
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
    if (this.#pipe && !this.#pipe.isClosed) return this.#pipe

    const python = this.checkPython()
    if (!python) return undefined
    try {
      this.#pipe = new Pipe(python, this.#start, (code, cause) => this.#fail(code, cause))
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
    this.#faultsInARow += 1
    const excess = this.#faultsInARow - FAULTS_BY_CHANCE
    if (excess > 0) {
      this.#pausedUntil = performance.now() + Math.min(1000 * 2 ** excess, MAX_PAUSE_MS)
    }
    this.#faults.report(code, cause)
  }
}
