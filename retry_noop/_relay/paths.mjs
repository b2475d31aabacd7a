// Whether a folder holds a path, however links lead there.

import { readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'

import { attempt } from './attempt.mjs'

/**
 * @param {string} path
 * @param {string} folder
 */
export function isInside(path, folder) {
  return startsWith(real(path), real(folder))
}

/**
 * Whether someone who may write to the folder can change what the path leads to. That takes only
 * one step of the way there, such as a link that leads out of the folder again.
 * @param {string} path
 * @param {string} folder
 */
export function passesThrough(path, folder) {
  const realFolder = real(folder)
  return [...stepsTo(path)].some((step) => startsWith(step, realFolder))
}

/**
 * @param {string} path
 * @param {Set<string>} steps those found so far, which also ends a loop of links
 * @returns {Set<string>}
 */
function stepsTo(path, steps = new Set()) {
  const parent = dirname(path)
  const step = join(real(parent), basename(path))
  if (parent !== path && !steps.has(step)) {
    steps.add(step)
    const target = attempt(() => readlinkSync(step))
    if (target) stepsTo(resolve(dirname(step), target), steps)
  }
  return parent === path ? steps : stepsTo(parent, steps)
}

/** @param {string} path */
function real(path) {
  return attempt(() => realpathSync.native(path)) ?? resolve(path)
}

/**
 * @param {string} path
 * @param {string} folder
 */
function startsWith(path, folder) {
  const rest = relative(folder, path)
  return rest.split(sep)[0] !== '..' && !isAbsolute(rest)
}
