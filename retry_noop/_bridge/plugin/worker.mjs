// Keeps one Python process: started on first need, replaced after a fault, stopped when unloaded.

/** @import { Config } from './dsh.js' */
/** @import { Reply, Request } from './pipe.mjs' */
/** @import { Status } from './status.mjs' */

import { Pipe } from './pipe.mjs'

/**
 * Resolves to nothing if the worker fails first. Never rejects.
 * @typedef {(request: Request) => Promise<Reply | undefined>} Ask
 */

const PROTOCOL = 1
const MAX_PAUSE_MS = 30_000

export class Worker {
  #config
  #status
  /** @type {Pipe | undefined} */
  #pipe
  #lastId = 0
  #users = 0
  #retired = false
  #faultsInARow = 0
  #pausedUntil = 0

  /**
   * @param {Config} config
   * @param {Status} status
   */
  constructor(config, status) {
    this.#config = config
    this.#status = status
  }

  /**
   * Runs one conversation, all of it with the same process. Nothing runs if none can be had.
   * @template T
   * @param {(ask: Ask) => Promise<T>} conversation
   */
  async converse(conversation) {
    const pipe = this.#connect()
    if (!pipe) return undefined
    const id = ++this.#lastId
    return this.#keepingAlive(conversation((request) => this.#keepingAlive(this.#ask(pipe, id, request))))
  }

  /** Takes no more conversations, and stops the process once those under way are over. */
  retire() {
    this.#retired = true
    this.#stopIfDrained()
  }

  /**
   * @param {Pipe} pipe
   * @param {number} id
   * @param {Request} request
   */
  async #ask(pipe, id, request) {
    const reply = await pipe.send(id, request)
    if (!reply || reply.action === 'reissue') return reply
    this.#faultsInARow = 0
    if (reply.fault) this.#status.report('trail-unwritable', `the audit trail cannot be written: ${reply.fault}`)
    else if (reply.recorded) this.#status.recover()
    return reply
  }

  #connect() {
    if (this.#retired || performance.now() < this.#pausedUntil) return undefined
    const { python, build, sdk, ...settings } = this.#config
    try {
      const start = { protocol: PROTOCOL, trail: this.#status.directory, settings }
      return (this.#pipe ??= new Pipe(python, start, (code, cause) => this.#fail(code, cause)))
    } catch (error) {
      this.#fail('worker-missing', `the worker cannot be started: ${error}`)
      return undefined
    }
  }

  /**
   * @param {string} code
   * @param {string} cause
   */
  #fail(code, cause) {
    this.#pipe = undefined
    // One fault may be chance, so the next call tries again. After more, it pauses 2 s, 4 s, 8 s…
    const pause = this.#faultsInARow && Math.min(1000 * 2 ** this.#faultsInARow, MAX_PAUSE_MS)
    this.#pausedUntil = performance.now() + pause
    this.#faultsInARow += 1
    this.#status.report(code, cause)
  }

  /**
   * @template T
   * @param {Promise<T>} work
   */
  #keepingAlive(work) {
    this.#users += 1
    return work.finally(() => {
      this.#users -= 1
      // A reply may be about to prompt one more request.
      if (this.#retired) setImmediate(() => this.#stopIfDrained())
    })
  }

  #stopIfDrained() {
    if (this.#users === 0) this.#pipe?.close()
  }
}
