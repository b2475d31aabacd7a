// How the worker is started: in DSH's sandbox, or else only from a place that no model can reach.

/** @import { SpawnOptions } from 'node:child_process' */
/** @import { Config, Confine } from '../host/dsh.js' */
/** @import { Code } from '../status/faults.mjs' */
/** @import { ConfinedShell } from './trial.mjs' */
/** @typedef {{ program: string, args: string[], options: SpawnOptions }} Command */
/** @typedef {{ command: Command, boundTrail?: BoundTrail }} Launch */
/** @typedef {{ isConfined: boolean, hasRun: boolean }} Placement */

import { accessSync, constants, existsSync, lstatSync } from 'node:fs'
import { delimiter, dirname, isAbsolute, join, parse } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { BoundTrail } from './bound-trail.mjs'
import { Exposure, leadsThrough } from './exposure.mjs'
import { Refusal, needingTheTrail } from './refusal.mjs'
import { confined } from './sandbox.mjs'
import { canConfine } from './trial.mjs'

export class Launcher {
  #config
  #paths
  #trail
  #confine
  #note
  /** @type {Promise<boolean> | undefined} Made once, so a confined start that fails is never tried outside. */
  #trial
  #isConfined = false
  #hasRun = false

  /**
   * @param {Config} config
   * @param {string} trail
   * @param {Confine} confine
   * @param {(placement: Placement) => void} note
   */
  constructor(config, trail, confine, note) {
    this.#config = config
    this.#paths = [`${config.python}`, `${config.worker}`]
    this.#trail = trail
    this.#confine = confine
    this.#note = note
    // A program that calls `dsh_patch` has just done what `install` does.
    this.exposure = new Exposure(this.#paths, config.sdk === true ? undefined : dirname(trail))
  }

  /** Throws if a file is missing, is out of this user's reach, or is within the worker's. */
  checkFiles() {
    const { python, worker, sdk } = this.#config
    for (const [key, path] of Object.entries({ python, worker })) {
      if (typeof path === 'string' && isAbsolute(path)) continue
      const given = JSON.stringify(path)
      throw new Refusal(`"${key}" in the retry-noop row must be an absolute path, not ${given}`)
    }
    // The Python of the Microsoft Store is an alias, which can be started but not followed.
    checkFile(`${python}`, lstatSync, 'worker-python-gone')
    checkFile(join(`${worker}`, '__main__.py'), (path) => accessSync(path, constants.R_OK))

    // A relay that another program has left there counts only where `install` can remove it.
    const holdsARelay = !sdk && existsSync(join(this.#trail, contract.sharedRelay))
    if (holdsARelay || leadsThrough(`${worker}`, this.#trail)) {
      const cause = `it may write to ${this.#trail}, which holds retry-noop's code`
      throw new Refusal(cause, 'worker-in-the-trail')
    }
  }

  /** A running worker may still import, so it too is given up when a new session exposes it. */
  checkRunning() {
    if (!this.#isConfined) this.exposure.checkThisLoad()
  }

  /** Throws ahead of a call, if a session can reach a worker that cannot be confined. */
  async checkReach() {
    if (this.exposure.isInReach && !(await this.#settle())) this.exposure.checkThisLoad()
  }

  /** @returns {Promise<Launch>} */
  async prepare() {
    this.checkFiles()
    return (await this.#settle()) ? this.#inTheSandbox() : this.#outsideIt()
  }

  workerAnswered() {
    if (this.#hasRun) return
    this.#hasRun = true
    this.#note({ isConfined: this.#isConfined, hasRun: true })
  }

  /** A trial that gave no answer is forgotten, so the next need makes another. */
  #settle() {
    this.#trial ??= this.#tryTheSandbox().catch((error) => {
      this.#trial = undefined
      throw error
    })
    return this.#trial
  }

  async #tryTheSandbox() {
    /** @type {ConfinedShell} */
    const shell = (args, folder) =>
      confined(this.#confine, { program: '/bin/sh', args, options: this.#options() }, folder)
    this.#isConfined = await canConfine(shell, this.#paths, this.#trail)
    this.#note({ isConfined: this.#isConfined, hasRun: false })
    return this.#isConfined
  }

  async #inTheSandbox() {
    checkFile(this.#paths[0], (python) => accessSync(python, constants.X_OK), 'worker-python-gone')
    const boundTrail = needingTheTrail(() => new BoundTrail(this.#trail))
    try {
      const { realPath } = boundTrail
      const command = await confined(this.#confine, this.#command(realPath), realPath)
      return { command, boundTrail }
    } catch (error) {
      boundTrail.release()
      throw error
    }
  }

  #outsideIt() {
    this.exposure.checkThisLoad()
    this.exposure.checkThePast()
    return { command: this.#command() }
  }

  /**
   * @param {string} [realTrail]
   * @returns {Command}
   */
  #command(realTrail) {
    const { python, worker, build, sdk, own_entry: ownEntry, ...settings } = this.#config
    const start = {
      trail: this.#trail,
      real_trail: realTrail,
      settings,
      is_dsh_patch: sdk === true,
    }
    // `doctor` knows of no session that may be writing to the copy, so it runs that only confined.
    const entry = ownEntry && !this.#isConfined ? ['-c', `${ownEntry}`] : [`${worker}`]
    const args = [...contract.workerArguments, ...entry, JSON.stringify(start)]
    return { program: `${python}`, args, options: this.#options() }
  }

  /** @returns {SpawnOptions} */
  #options() {
    // DSH's own environment holds API keys and the workspace's .env.
    const env = Object.fromEntries(
      contract.workerEnvironment.map((name) => [name, process.env[name]]),
    )
    // The sandbox's own program reads this too, before it has confined anything.
    const isSafe = (/** @type {string} */ path) =>
      isAbsolute(path) && !this.exposure.isWritable(path)
    env.LD_LIBRARY_PATH &&= env.LD_LIBRARY_PATH.split(delimiter).filter(isSafe).join(delimiter)
    return { cwd: parse(this.#paths[0]).root, env, windowsHide: true }
  }
}

/**
 * @param {string} path
 * @param {(path: string) => unknown} lookAt
 * @param {Code} [remedyIfGone]
 */
function checkFile(path, lookAt, remedyIfGone) {
  try {
    lookAt(path)
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error)
    if (code === 'ENOENT' || code === 'ENOTDIR') throw new Refusal(`${path} is gone`, remedyIfGone)
    throw new Refusal(`this user cannot read ${path} (${code})`, 'worker-unreadable')
  }
}
