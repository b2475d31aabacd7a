// The worker runs outside the sandbox, and so would whatever a confined model adds to its code.

import { lstatSync, readFileSync, readdirSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'

import { attempt } from '../attempt.mjs'
import { writeJson } from '../status/files.mjs'

export class Exposure {
  /** @type {string | undefined} why the worker may not run. It holds for the rest of the load. */
  cause
  #paths
  #file
  /** @type {Set<string>} */
  #writableFolders = new Set()

  /**
   * @param {string[]} paths the worker's Python and its copy
   * @param {string} trail
   */
  constructor(paths, trail) {
    this.#paths = paths
    this.#file = join(trail, 'exposed.json')
  }

  /** @param {string[]} folders where a confined session may write, with its workspace first */
  noteSession(folders) {
    if (folders.every((folder) => this.#writableFolders.has(folder))) return
    // Such a model can already change DSH's own plugins, and there is no safe place left.
    if (leadsThrough(homedir(), folders[0])) return
    for (const folder of folders) {
      this.#writableFolders.add(folder)
      for (const path of this.#paths.filter((one) => leadsThrough(one, folder))) {
        this.cause ??= `a confined model may write to ${folder}, and so to ${path}`
        writeJson(this.#file, { [path]: Date.now(), ...this.#exposedSince() })
      }
    }
  }

  /** A model may have had its chance in another DSH, or in an earlier one. */
  checkThePast() {
    const exposedSince = this.#exposedSince()
    const [python] = this.#paths
    for (const path of this.#paths.filter((one) => one in exposedSince)) {
      const folder = path === python ? dirname(python).replace(/\/bin$/, '') : path
      if (attempt(() => hasChanged(folder, exposedSince[path])) ?? true) {
        this.cause ??= `a confined model could write to ${folder}, which has changed since`
      }
    }
  }

  /** @param {string} path */
  isWritable(path) {
    return [...this.#writableFolders].some((folder) => leadsThrough(path, folder))
  }

  /** @returns {Record<string, number>} by path */
  #exposedSince() {
    return attempt(() => JSON.parse(readFileSync(this.#file, 'utf8'))) ?? {}
  }
}

/**
 * Whether the path lies in the folder, or does at some point as its links are followed.
 * @param {string} path
 * @param {string} folder
 */
export function leadsThrough(path, folder) {
  const real = (/** @type {string} */ name) => attempt(() => realpathSync.native(name)) ?? name
  const steps = ancestorsOf(path).flatMap((step) => ancestorsOf(real(step)))
  return steps.includes(real(folder))
}

/**
 * @param {string} path
 * @returns {string[]} itself too
 */
function ancestorsOf(path) {
  return dirname(path) === path ? [path] : [path, ...ancestorsOf(dirname(path))]
}

/**
 * By the one time of a file that no program can set back.
 * @param {string} folder
 * @param {number} since
 */
function hasChanged(folder, since) {
  const names = ['.', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })]
  return names.some((name) => lstatSync(join(folder, name)).ctimeMs >= since)
}
