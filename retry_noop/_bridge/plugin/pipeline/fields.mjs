// Takes the escalation fields off a call, and lends them back to one reader alone.

/** @import { Arguments, Execution } from '../dsh.js' */

import { AsyncLocalStorage } from 'node:async_hooks'

import contract from '../contract.json' with { type: 'json' }

/**
 * The call whose tool is running with its fields, for that tool and whatever it calls.
 * @type {AsyncLocalStorage<Execution | undefined>}
 */
export const running = new AsyncLocalStorage()

/** @param {unknown} args whatever the model sent, which need not be an object */
export function carriesFields(args) {
  return typeof args === 'object' && args !== null && contract.fields.some((name) => name in args)
}

/** @param {Arguments} args */
export function split(args) {
  const pick = (/** @type {boolean} */ isField) =>
    Object.freeze(Object.fromEntries(Object.entries(args).filter(([name]) => contract.fields.includes(name) === isField)))
  return { fields: pick(true), corrected: pick(false) }
}

/**
 * DSH's contract reserves `exec.arguments`, so a later release may refuse this.
 * @param {Execution} exec
 * @param {Arguments} args
 */
export function assign(exec, args) {
  try {
    exec.arguments = args
    return exec.arguments === args
  } catch {
    return false
  }
}

/**
 * The borrower finds `lent` however late it looks, so a tool never runs the corrected call unnoticed.
 * Nobody else finds it: no gate steps aside, and a wrapper that tries again does not send the fields.
 * @template T
 * @param {Execution} exec
 * @param {Arguments} lent
 * @param {() => T | Promise<T>} borrower
 * @returns {Promise<T | undefined>} nothing if `exec` cannot be changed; the borrower has not run then
 */
export async function lend(exec, lent, borrower) {
  let args = exec.arguments
  const plain = Object.getOwnPropertyDescriptor(exec, 'arguments')
  const view = {
    get: () => (running.getStore() === exec ? lent : args),
    set: (/** @type {Arguments} */ value) => void (args = value),
  }
  if (!plain?.writable || !Reflect.defineProperty(exec, 'arguments', view)) return undefined
  try {
    return await running.run(exec, borrower)
  } finally {
    Reflect.defineProperty(exec, 'arguments', { ...plain, value: args })
  }
}
