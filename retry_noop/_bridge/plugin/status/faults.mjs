// Tells the user what last went wrong, and what to do about it.

import { readFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { writeJson } from './files.mjs'

/** @typedef {keyof typeof contract.remedies} Code */

export class Faults {
  /** The last fault of this mount, in words. */
  last = 'the plugin is being unloaded.'
  #file
  /** @type {Set<Code>} */
  #reported = new Set()
  #knownHealthy = false

  /** @param {string} trail */
  constructor(trail) {
    this.#file = join(trail, contract.faultFile)
  }

  /**
   * The file gets every fault; stderr gets each kind once, until the plugin works again.
   * @param {Code} code
   * @param {string} words
   */
  report(code, words) {
    const cause = words.replace(/\p{C}/gu, ' ').slice(0, 500)
    this.last = `${cause} [${code}]. ${contract.remedies[code]}`
    this.#knownHealthy = false
    writeJson(this.#file, { v: 1, time: new Date(), code, cause, recovered: false })
    if (this.#reported.has(code)) return
    this.#reported.add(code)
    // Not process.stderr, whose errors come later and would end DSH.
    attempt(() => writeSync(2, `retry-noop: ${this.last}\n`))
  }

  recover() {
    if (this.#knownHealthy) return
    this.#knownHealthy = true
    this.#reported.clear()
    attempt(() => writeJson(this.#file, { ...JSON.parse(readFileSync(this.#file, 'utf8')), recovered: true }))
  }
}
