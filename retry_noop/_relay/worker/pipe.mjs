// One process, and the JSON lines to and from it.

/** @import { ChildProcessWithoutNullStreams } from 'node:child_process' */
/** @import { Socket } from 'node:net' */
/** @import { Code } from '../status/faults.mjs' */
/** @import { Command } from './launch.mjs' */

import { spawn } from 'node:child_process'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { tellStderr } from '../status/stderr.mjs'

/** @typedef {'forecast' | 'judge' | 'result' | 'cancel' | 'ending' | 'report'} Question */
/** @typedef {{ type: Question, [fact: string]: unknown }} Request */
/** @typedef {(code: Code, cause: string, stderr: string) => void} OnFault */

/**
 * @typedef {object} Reply the keys are those of `Reply` in protocol.py
 * @property {number} id
 * @property {string} action
 * @property {boolean} [narrower]
 * @property {string} [rejection]
 * @property {string} [record_id]
 * @property {string} [text]
 * @property {string} [advice]
 * @property {{ why: string, remedy: Code | null }} [fault]
 * @property {{ why: string, lasts: boolean }} [tool_fault]
 */

const MAX_LINE = 65_536

export class Pipe {
  #name
  #child
  #leadsAGroup
  #onFault
  /** @type {Map<number, (reply?: Reply) => void>} */
  #waiting = new Map()
  #partLine = ''
  #stderr = ''
  #closed = false
  #ending = false
  #silentSeconds = 0
  /** @type {NodeJS.Timeout | undefined} */
  #clock

  /**
   * @param {string} name what a fault's cause calls the process
   * @param {Command} command
   * @param {OnFault} onFault called if the pipe closes on a request
   */
  constructor(name, { program, args, options }, onFault) {
    this.#name = name
    this.#onFault = onFault
    const child = /** @type {ChildProcessWithoutNullStreams} */ (spawn(program, args, options))
    this.#child = child
    this.#leadsAGroup = options.detached
    child.on('error', (error) =>
      this.#fail('worker-missing', `${name} cannot be started: ${error.message}`),
    )
    child.on('exit', () => this.#letGo())
    child.on('close', (code, signal) => {
      const lastWords = this.#stderr.trim().split('\n').at(-1)
      if (code === contract.badSettingsExitCode) return this.#fail('bad-settings', `${lastWords}`)
      const ending = `${name} ended (${signal ?? `exit code ${code}`})`
      this.#fail('worker-exited', lastWords ? `${ending}: ${lastWords}` : ending)
    })
    child.stdout.setEncoding('utf8').on('data', (text) => this.#read(String(text)))
    child.stderr.setEncoding('utf8').on('data', (text) => {
      this.#stderr = `${this.#stderr}${text}`.slice(-2000)
    })
    for (const stream of /** @type {Socket[]} */ (child.stdio.filter(Boolean))) {
      // An unhandled EPIPE would end DSH. The `close` event that follows it tells the cause.
      stream.on('error', () => {}).unref()
    }
    child.unref()
    // Once it has answered, the end of its input stops it, after any record that it is writing.
    process.on('exit', this.#close)
  }

  /**
   * @param {number} id
   * @param {Request} request
   * @returns {Promise<Reply | undefined>}
   */
  send(id, request) {
    if (this.#closed || this.#ending) return Promise.resolve(undefined)
    return new Promise((resolve) => {
      if (this.#waiting.size === 0) this.#clock = setInterval(this.#tick, 1000)
      const settle = (/** @type {Reply | undefined} */ reply) => {
        this.#silentSeconds = 0
        this.#waiting.delete(id)
        if (this.#waiting.size === 0) clearInterval(this.#clock)
        resolve(reply)
      }
      this.#waiting.set(id, settle)
      this.#child.stdin.write(`${JSON.stringify({ id, ...request })}\n`)
    })
  }

  get isClosed() {
    return this.#closed
  }

  /** Lets the worker answer what it has been asked, and exit. */
  end() {
    this.#ending = true
    this.#child.stdin?.end()
    this.#letGo()
  }

  /** Stops it at once, and calls that no fault. */
  kill() {
    if (!this.#closed) this.#close()
  }

  /** Closes the descriptor that the keeper in sandbox.mjs watches. */
  #letGo() {
    this.#child.stdio?.[3]?.destroy()
  }

  #close = () => {
    this.#closed = true
    process.off('exit', this.#close)
    const { pid } = this.#child
    if (this.#leadsAGroup && pid) attempt(() => process.kill(-pid, 'SIGKILL'))
    else this.#child.kill('SIGKILL')
    for (const stream of this.#child.stdio ?? []) stream?.destroy()
    for (const settle of this.#waiting.values()) settle()
  }

  /** Counts ticks of silence, so that neither a queue of requests nor a suspended DSH looks like a hang. */
  #tick = () => {
    this.#silentSeconds += 1
    if (this.#silentSeconds < contract.patienceSeconds) return
    this.#fail('worker-hung', `${this.#name} did not answer in ${contract.patienceSeconds} s`)
  }

  /** @param {string} text */
  #read(text) {
    const lines = `${this.#partLine}${text}`.split('\n')
    this.#partLine = lines.pop() ?? ''
    const garbage =
      lines.find((line) => !this.#deliver(line)) ??
      (this.#partLine.length > MAX_LINE ? text : undefined)
    if (garbage === undefined) return
    this.#fail(
      'worker-garbled',
      `${this.#name} is garbled: it printed ${JSON.stringify(garbage.slice(0, 80))} in place of a reply`,
    )
  }

  /** @param {string} line */
  #deliver(line) {
    try {
      const reply = /** @type {Reply} */ (JSON.parse(line))
      const settle = this.#waiting.get(reply.id)
      if (!settle) return false
      process.off('exit', this.#close)
      settle(reply)
      return true
    } catch {
      return false
    }
  }

  /**
   * @param {Code} code
   * @param {string} cause
   */
  #fail(code, cause) {
    if (this.#closed) return
    const wasIdle = this.#waiting.size === 0
    this.#close()
    if (this.#ending) return
    // That is no fault, since it has cost no call.
    if (wasIdle) tellStderr(`${cause}. The next call starts another.`)
    else this.#onFault(code, cause, this.#stderr)
  }
}
