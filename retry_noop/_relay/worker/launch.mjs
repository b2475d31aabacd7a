// How the worker is started.

/** @import { Config } from '../host/dsh.js' */
/** @import { Exposure } from './exposure.mjs' */

import { existsSync } from 'node:fs'
import { delimiter, isAbsolute, join, parse } from 'node:path'

import contract from '../contract.json' with { type: 'json' }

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
 * @param {Config} config
 * @param {string} trail
 * @param {Exposure} exposure
 */
export function commandFor({ python, worker, build, sdk, ...settings }, trail, exposure) {
  const start = { trail, settings, is_dsh_patch: sdk === true }
  // DSH's own environment holds API keys and the workspace's .env.
  const env = Object.fromEntries(
    contract.workerEnvironment.map((name) => [name, process.env[name]]),
  )
  const isSafe = (/** @type {string} */ path) => isAbsolute(path) && !exposure.isWritable(path)
  env.LD_LIBRARY_PATH &&= env.LD_LIBRARY_PATH.split(delimiter).filter(isSafe).join(delimiter)
  return {
    program: `${python}`,
    args: [...contract.workerArguments, `${worker}`, JSON.stringify(start)],
    options: { cwd: parse(`${python}`).root, env, windowsHide: true },
  }
}
