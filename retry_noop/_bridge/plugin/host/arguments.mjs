// Changes a call's arguments. DSH's contract reserves `exec.arguments`, so a later release may refuse.

/** @import { Arguments, Execution } from './dsh.js' */

import { AsyncLocalStorage } from 'node:async_hooks'

import { attempt } from '../attempt.mjs'

export const LOCKED = "a call's arguments can no longer be changed"

/**
 * The call whose tool is running, for that tool and whatever it calls.
 * @type {AsyncLocalStorage<Execution | undefined>}
 */
export const running = new AsyncLocalStorage()

/**
 * @param {Execution} exec
 * @param {Arguments} args
 */
export function assign(exec, args) {
  return attempt(() => ((exec.arguments = args), exec.arguments === args)) === true
}

/**
 * The borrower finds `lent` however late it looks, so a tool never runs the corrected call unnoticed.
 * Nobody else finds it: no gate steps aside, and a wrapper that tries again does not send the fields.
 * @template T
 * @param {Execution} exec
 * @param {Arguments} lent
 * @param {() => T | Promise<T>} borrower
 * @returns {Promise<{ wasRead: boolean, result?: T, threw?: { error: unknown } } | undefined>}
 *   nothing if `exec` cannot be changed; the borrower has not run then
 */
export async function lend(exec, lent, borrower) {
  let args = exec.arguments
  let wasRead = false
  const plain = Object.getOwnPropertyDescriptor(exec, 'arguments')
  const view = {
    get: () => (running.getStore() === exec ? ((wasRead = true), lent) : args),
    set: (/** @type {Arguments} */ value) => void (args = value),
  }
  if (!plain?.writable || !Reflect.defineProperty(exec, 'arguments', view)) return undefined
  try {
    return { result: await running.run(exec, borrower), wasRead }
  } catch (error) {
    return { threw: { error }, wasRead }
  } finally {
    Reflect.defineProperty(exec, 'arguments', { ...plain, value: args })
  }
}
