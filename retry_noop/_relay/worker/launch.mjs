// How the worker is started, and from where it may not be.

/** @import { Config } from '../host/dsh.js' */

import { existsSync } from 'node:fs'
import { delimiter, isAbsolute, join, parse } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { isInside, passesThrough } from '../paths.mjs'

/**
 * @param {Config} config
 * @returns {string | undefined} what is wrong
 */
export function missingFile({ python, worker }) {
  for (const [key, path] of Object.entries({ python, worker })) {
    if (typeof path !== 'string' || !isAbsolute(path)) {
      return `"${key}" in the retry-noop row must be an absolute path, not ${JSON.stringify(path)}`
    }
  }
  const gone = [`${python}`, join(`${worker}`, '__main__.py')].find((path) => !existsSync(path))
  return gone && `${gone} is gone`
}

/**
 * The worker runs outside the sandbox, and so would whatever a model adds to its code.
 * @param {Config} config
 * @param {Set<string>} writableFolders
 * @returns {string | undefined} what is wrong
 */
export function exposedFile({ python, worker }, writableFolders) {
  for (const folder of writableFolders) {
    const exposed = [`${python}`, `${worker}`].find((path) => passesThrough(path, folder))
    if (exposed) return `a confined model may write to ${folder}, and so to ${exposed}`
    if (isInside(folder, `${worker}`)) return `a confined model may write to ${folder}`
  }
  return undefined
}

/**
 * @param {Config} config
 * @param {string} trail
 * @param {Set<string>} writableFolders
 */
export function commandFor({ python, worker, build, sdk, ...settings }, trail, writableFolders) {
  const start = { trail, settings, is_dsh_patch: sdk === true }
  // DSH's own environment holds API keys and the workspace's .env.
  const env = Object.fromEntries(
    contract.workerEnvironment.map((name) => [name, process.env[name]]),
  )
  /** @param {string} path */
  const isSafe = (path) =>
    isAbsolute(path) && ![...writableFolders].some((folder) => passesThrough(path, folder))
  env.LD_LIBRARY_PATH &&= env.LD_LIBRARY_PATH.split(delimiter).filter(isSafe).join(delimiter)
  return {
    program: `${python}`,
    args: [...contract.workerArguments, `${worker}`, JSON.stringify(start)],
    options: { cwd: parse(`${python}`).root, env, windowsHide: true },
  }
}
