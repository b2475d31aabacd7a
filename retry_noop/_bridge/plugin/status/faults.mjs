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
  /** @type {string | undefined} the same for a change of the host, which lasts as long as the mount */
  ofHost
  #file
  #amendNote
  /** @type {object | undefined} */
  #unfiled
  /** @type {Set<Code> | undefined} nothing while the plugin is known to work */
  #reported = new Set()

  /** @param {string} trail @param {(changes: object) => void} amendNote */
  constructor(trail, amendNote) {
    this.#file = join(trail, contract.faultFile)
    this.#amendNote = amendNote
  }

  /** @param {string} change It goes in this load's own note, where no other DSH of the home clears it. */
  standAside(change) {
    if (this.ofHost) return
    this.#amendNote({ fault: this.#tell('host-changed', `this DSH has changed: ${change}`) })
    this.ofHost = this.last
  }

  /** @param {Code} code @param {string} words */
  report(code, words) {
    const fault = this.#tell(code, words)
    // A full disk takes no new file, but the note has room to spare.
    this.#unfiled = writeJson(this.#file, fault) ? undefined : fault
    if (this.#unfiled && !this.ofHost) this.#amendNote({ fault })
  }

  recover() {
    if (!this.#reported) return
    if (this.#unfiled && !this.ofHost) this.#amendNote({ fault: null })
    const fault = this.#unfiled ?? attempt(() => JSON.parse(readFileSync(this.#file, 'utf8')))
    if (fault?.recovered === false) writeJson(this.#file, { ...fault, recovered: true })
    this.#reported = undefined
    this.#unfiled = undefined
  }

  /** @param {Code} code @param {string} words stderr gets each kind once, until the plugin works again */
  #tell(code, words) {
    const cause = words.replace(/\p{C}/gu, ' ').slice(0, 500).toWellFormed()
    this.last = `${cause} [${code}]. ${contract.remedies[code]}`
    // Not process.stderr, whose errors come later and would end DSH.
    if (!this.#reported?.has(code)) attempt(() => writeSync(2, `retry-noop: ${this.last}\n`))
    this.#reported = (this.#reported ?? new Set()).add(code)
    return { v: 1, time: new Date(), code, cause, recovered: false }
  }
}
