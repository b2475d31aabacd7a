// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Code, Faults } from '../status/faults.mjs' */
/** @import { BoundTrail } from './bound-trail.mjs' */
/** @import { Launch, Launcher } from './launch.mjs' */
/** @import { Reply, Request } from './pipe.mjs' */

import { attempt } from '../attempt.mjs'
import { Pipe } from './pipe.mjs'
import { Refusal } from './refusal.mjs'

/**
 * Resolves to nothing if the worker fails first. Never rejects.
 * @typedef {(request: Request) => Promise<Reply | undefined>} Send
 * @typedef {Send & { outlivesDsh: () => boolean }} Ask
 * @typedef {() => Ask} Converse
 */
/** @typedef {{ pipe: Pipe, boundTrail?: BoundTrail }} Running */
/** @typedef {{ request: Request, running: Running | void, reply?: Reply }} Opening */

// One call's worth: its forecast, and the record of its rejection.
const FAULTS_BY_CHANCE = 2
const MAX_PAUSE_MS = 30_000
const RECHECK_MS = 1000
// What bubblewrap, the shell inside it and Python say of a file that the relay has just found.
const CANNOT_SEE_A_FILE = /execvp|in the sandbox: |can't open file/
// A link to it may be left, or another version may have its name.
const PYTHON_IS_GONE = /spawn .* ENOENT|its copy is for Python/
const FAULT_WORDS = {
  'worker-missing': 'the worker cannot be started',
  'trail-unwritable': 'the audit trail cannot be written',
}

export class Worker {
  #launcher
  #faults
  /** @type {Running | undefined} */
  #running
  /** @type {Promise<Running> | undefined} */
  #starting
  #lastId = 0
  #faultsInARow = 0
  #pausedUntil = 0
  #stopped = false
  /** @type {NodeJS.Timeout | undefined} */
  #recheck

  /**
   * @param {Launcher} launcher
   * @param {Faults} faults
   */
  constructor(launcher, faults) {
    this.#launcher = launcher
    this.#faults = faults
  }

  /** Starts nothing. A file that is missing would cost the next call, so it is a fault at once. */
  checkFiles() {
    try {
      this.#launcher.checkFiles()
    } catch (error) {
      this.#cannotStart(error)
    }
  }

  /** Starts no worker either. A sandbox that gives no answer has cost nothing yet. */
  checkReach() {
    this.#launcher.checkReach().catch((error) => {
      if (error instanceof Refusal) this.#cannotStart(error)
    })
  }

  /**
   * One conversation, all of it with the same process, unless that loses the trail on the way.
   * @returns {Ask}
   */
  converse() {
    const connecting = this.#connect().catch((error) => this.#cannotStart(error))
    this.#lastId += 1
    const id = this.#lastId
    /** @type {Opening | undefined} */
    let opening
    const hasLostTheTrail = () => Boolean(opening?.running?.boundTrail?.isLost())

    /** @type {Send} */
    const send = async (request) => {
      if (opening && hasLostTheTrail()) return this.#endElsewhere(opening, request)
      const running = await connecting
      opening ??= { request, running }
      const reply = await running?.pipe.send(id, request)
      opening.reply ??= reply
      // A worker that was tampered with may say anything, and a throw here would end DSH.
      if (reply) attempt(() => this.#hear(reply, request))
      return reply
    }
    // Once it has answered, it will stay to write what it is sent, except on Windows.
    const outlivesDsh = () => process.platform !== 'win32' && !hasLostTheTrail()
    return Object.assign(send, { outlivesDsh })
  }

  stop() {
    this.#stopped = true
    // What waits for a worker that is still starting is sent first.
    void Promise.allSettled([this.#starting]).then(() => setImmediate(() => this.#retire()))
  }

  /**
   * The trail was deleted or replaced during a retry, so a new worker records the end. It keeps the
   * id, since the new trail may be a copy that holds the start.
   * @param {Opening} opening
   * @param {Request} end
   */
  async #endElsewhere(opening, end) {
    const ask = this.converse()
    const reply = await ask({ ...opening.request, record_id: opening.reply?.record_id })
    return reply?.action === 'reissue' ? ask(end) : undefined
  }

  /**
   * @param {Reply} reply
   * @param {Request} request
   */
  #hear({ action, fault, tool_fault: toolFault }, request) {
    this.#faultsInARow = 0
    this.#launcher.workerAnswered()
    if (toolFault) this.#faults.reportTool(String(request.tool), toolFault.why, toolFault.lasts)

    if (fault) {
      const remedy = fault.remedy === 'trail-disk' ? fault.remedy : undefined
      this.#report('trail-unwritable', fault.why, remedy)
    } else if (action === 'correct' || action === 'reissue') {
      this.#faults.workerWorks()
    } else if (action === 'show') {
      // Only these answers follow a check of the trail. A short record may fit on a full disk.
      this.#faults.trailWorks()
    }
  }

  async #connect() {
    if (this.#stopped || performance.now() < this.#pausedUntil) return undefined
    const running = this.#running
    if (running && !running.pipe.isClosed && !running.boundTrail?.isLost()) {
      this.#launcher.checkRunning()
      return running
    }
    this.#starting ??= this.#start().finally(() => {
      this.#starting = undefined
    })
    return this.#starting
  }

  async #start() {
    this.#retire()
    const { command, boundTrail } = await this.#prepare()
    const pipe = new Pipe('the worker', command, (code, cause) => {
      this.#countFault()
      this.#faults.report(code, cause, remedyForEnding(cause, Boolean(boundTrail)))
    })
    this.#running = { pipe, boundTrail }
    return this.#running
  }

  /** @returns {Promise<Launch>} */
  async #prepare() {
    try {
      return await this.#launcher.prepare()
    } catch (error) {
      if (error instanceof Refusal) throw error
      this.#countFault()
      // A sandbox may be slow just once, as when it boots a guest. That need not cost a call.
      if (this.#faultsInARow === 1) return this.#prepare()
      throw new Refusal(/** @type {Error} */ (error)?.message, 'worker-sandbox')
    }
  }

  #retire() {
    // Where a sandbox goes by paths, it would write in the new trail that its retries were cut off.
    if (this.#running?.boundTrail?.isLost()) this.#running.pipe.kill()
    else this.#running?.pipe.end()
    this.#running?.boundTrail?.release()
    this.#running = undefined
  }

  /** @param {unknown} error */
  #cannotStart(error) {
    if (error instanceof Refusal) this.#report(error.code, error.message, error.remedy)
    else this.#report('worker-missing', `${error}`)
  }

  /**
   * @param {keyof FAULT_WORDS} code
   * @param {string} why
   * @param {Code} [remedy]
   */
  #report(code, why, remedy) {
    this.#faults.report(code, `${FAULT_WORDS[code]}: ${why}`, remedy)
    if (code !== 'trail-unwritable') return
    // The worker may hold the end of a retry until there is room for it.
    clearTimeout(this.#recheck)
    this.#recheck = setTimeout(() => this.converse()({ type: 'report' }), RECHECK_MS).unref()
  }

  #countFault() {
    this.#faultsInARow += 1
    const excess = this.#faultsInARow - FAULTS_BY_CHANCE
    if (excess > 0) {
      this.#pausedUntil = performance.now() + Math.min(1000 * 2 ** excess, MAX_PAUSE_MS)
    }
  }
}

/**
 * @param {string} cause why the worker's process has ended
 * @param {boolean} wasConfined
 * @returns {Code | undefined} nothing for that of the fault's code
 */
function remedyForEnding(cause, wasConfined) {
  if (PYTHON_IS_GONE.test(cause)) return 'worker-python-gone'
  return wasConfined && CANNOT_SEE_A_FILE.test(cause) ? 'worker-hidden' : undefined
}
