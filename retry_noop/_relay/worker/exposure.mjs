// For a worker that cannot be confined. Whatever a confined model adds to its code would run outside
// the sandbox, so it does not start from a place that such a model may write to.

import { realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { readJson, writeJson } from '../status/files.mjs'
import { Refusal } from './refusal.mjs'

export class Exposure {
  #python
  #copy
  #memory
  /** @type {Map<string, string[]>} where this load's sessions may write, and our paths in there */
  #writableFolders = new Map()

  /**
   * @param {string[]} paths the worker's Python and its copy
   * @param {string | undefined} home where to remember an exposure until the next `install`
   */
  constructor([python, copy], home) {
    this.#python = python
    this.#copy = copy
    this.#memory = home && join(home, contract.exposureNote)
  }

  /** @param {string[]} folders where a confined session may write, with its workspace first */
  noteSession(folders) {
    const unknown = folders.filter((folder) => !this.#writableFolders.has(folder))
    if (unknown.length > 0 && holdsTheUsersHome(folders[0])) return
    for (const folder of unknown) {
      const paths = [this.#python, this.#copy].filter((path) => leadsThrough(path, folder))
      this.#writableFolders.set(folder, paths)
    }
    // Each time, since an `install` may have come in between.
    for (const folder of folders) {
      for (const path of this.#writableFolders.get(folder) ?? []) this.#remember(path, folder)
    }
  }

  /** Whether a session of this load may write to the worker. */
  get isInReach() {
    return [...this.#writableFolders.values()].some((paths) => paths.length > 0)
  }

  /** Throws if a session of this load may have written to the worker. */
  checkThisLoad() {
    if (!this.isInReach) return
    const exposing = [...this.#writableFolders].filter(([, paths]) => paths.length > 0)
    const folders = exposing.map(([folder]) => folder)
    const paths = new Set(exposing.flatMap(([, some]) => some))
    const cause = `a confined model may write to ${listed(folders)}, and so to ${listed(paths)}`
    if (!paths.has(this.#copy)) throw new Refusal(cause, 'worker-python-exposed')
    if (!paths.has(this.#python)) throw new Refusal(cause, 'worker-copy-exposed')
    throw new Refusal(cause, 'worker-exposed')
  }

  /** Throws if a model has had its chance in another DSH, or in an earlier one. */
  checkThePast() {
    const remembered = this.#remembered()
    const path = [this.#python, this.#copy].find((one) => remembered[one])
    if (!path) return
    const cause = `a confined model could write to ${remembered[path]}, and so to ${path}`
    throw new Refusal(cause, 'worker-was-exposed')
  }

  /** @param {string} path */
  isWritable(path) {
    return [...this.#writableFolders.keys()].some((folder) => leadsThrough(path, folder))
  }

  /** @returns {Record<string, string>} for each path, the folder that exposed it */
  #remembered() {
    return (this.#memory && readJson(this.#memory)) || {}
  }

  /**
   * @param {string} path
   * @param {string} folder
   */
  #remember(path, folder) {
    const remembered = this.#remembered()
    if (!this.#memory || remembered[path]) return
    writeJson(this.#memory, { ...remembered, [path]: folder })
  }
}

/** @param {string} workspace Its model can change DSH's own plugins, so no place would be safe. */
function holdsTheUsersHome(workspace) {
  return attempt(() => leadsThrough(homedir(), workspace))
}

/** @param {Iterable<string>} names */
function listed(names) {
  return [...names].join(' and ')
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
