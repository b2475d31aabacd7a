// The folder that a confined worker was given. If the user deletes or replaces the trail, only a new
// worker can reach the new one.

import { closeSync, constants, existsSync, fstatSync } from 'node:fs'
import { mkdirSync, openSync, realpathSync, statSync } from 'node:fs'

import { attempt } from '../attempt.mjs'

/** @param {string} trail It is made if it is missing. Returns its real path. */
export function madeTrail(trail) {
  if (!existsSync(trail)) mkdirSync(trail, { recursive: true, mode: 0o700 })
  return realpathSync(trail)
}

export class BoundTrail {
  /** The sandbox may hide a link on the way to the trail, so the worker gets this path. */
  realPath
  #trail
  /** @type {number | undefined} While it is open, no new folder can get the same inode. */
  #descriptor
  #bound
  #isLost = false

  /** @param {string} trail */
  constructor(trail) {
    this.realPath = madeTrail(trail)
    this.#trail = trail
    this.#descriptor = openSync(trail, constants.O_RDONLY | constants.O_NONBLOCK)
    this.#bound = fstatSync(this.#descriptor)
  }

  isLost() {
    const now = attempt(() => statSync(this.#trail))
    this.#isLost ||= now?.ino !== this.#bound.ino || now.dev !== this.#bound.dev
    return this.#isLost
  }

  release() {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
    this.#descriptor = undefined
  }
}
