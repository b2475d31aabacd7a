// Tells the outside world that this DSH has loaded the plugin, and what last went wrong.

/** @import { Config, Dispose } from './dsh.js' */

import { randomUUID } from 'node:crypto'
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync, writeSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'

import { attempt } from './attempt.mjs'

export class Status {
  directory = join(dshHome(), 'retry-noop')
  /** The last fault of this mount, in words. */
  cause = 'the plugin is being unloaded'
  #faultFile = join(this.directory, 'fault.json')
  /** @type {Set<string>} */
  #reported = new Set()
  #knownHealthy = false

  /**
   * @param {Config} config
   * @returns {Dispose}
   */
  announce(config) {
    const running = join(this.directory, 'running')
    const file = join(running, `${process.pid}-${randomUUID()}.json`)
    attempt(() => writeJson(file, { v: 1, pid: process.pid, time: new Date(), config }))
    attempt(() => forgetTheDead(running))
    const withdraw = () => {
      process.off('exit', withdraw)
      attempt(() => rmSync(file))
    }
    process.on('exit', withdraw)
    return withdraw
  }

  /**
   * The file gets every fault; stderr gets each kind once, until the plugin works again.
   * @param {string} code
   * @param {string} cause
   */
  report(code, cause) {
    this.cause = cause.replace(/\p{C}/gu, ' ').slice(0, 500)
    this.#knownHealthy = false
    attempt(() => writeJson(this.#faultFile, { v: 1, time: new Date(), code, cause: this.cause, recovered: false }))
    if (this.#reported.has(code)) return
    this.#reported.add(code)
    // Not process.stderr, whose errors come later and would end DSH.
    attempt(() => writeSync(2, `retry-noop: ${this.cause}. Run "retry-noop doctor" for the remedy.\n`))
  }

  recover() {
    if (this.#knownHealthy) return
    this.#knownHealthy = true
    this.#reported.clear()
    attempt(() => writeJson(this.#faultFile, { ...JSON.parse(readFileSync(this.#faultFile, 'utf8')), recovered: true }))
  }
}

function dshHome() {
  const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh'
  return resolve(home.replace(/^~(?=$|[/\\])/, () => homedir()))
}

/** @param {string} running */
function forgetTheDead(running) {
  for (const name of readdirSync(running)) {
    try {
      process.kill(Number.parseInt(name), 0)
    } catch {
      rmSync(join(running, name), { force: true })
    }
  }
}

/**
 * @param {string} file
 * @param {object} value
 */
function writeJson(file, value) {
  const draft = `${file}.${process.pid}.tmp`
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  try {
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    renameSync(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
}
