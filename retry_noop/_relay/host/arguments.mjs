// Changes a call's arguments. DSH's contract reserves `exec.arguments`, so a later release may refuse.

/** @import { Arguments, Execution } from './dsh.js' */

import { AsyncLocalStorage } from 'node:async_hooks'

import { attempt } from '../attempt.mjs'

/**
 * How a step ended: with a result, or with a throw.
 * @template T
 * @typedef {{ result?: T, threw?: { error: unknown } }} Outcome
 */

/**
 * The call whose tool is running, for that tool and whatever it calls.
 * @type {AsyncLocalStorage<Execution | undefined>}
 */
export const runningCall = new AsyncLocalStorage()

/**
 * @param {Execution} exec
 * @param {Arguments} args
 * @returns {boolean} whether the call has them now
 */
export function replaceArguments(exec, args) {
  attempt(() => Reflect.set(exec, 'arguments', args))
  return exec.arguments === args
}

/**
 * Runs a step as part of this call.
 * @template T
 * @param {Execution} exec
 * @param {() => T | Promise<T>} step
 * @returns {Promise<Outcome<T>>}
 */
export async function runUnchanged(exec, step) {
  try {
    return { result: await runningCall.run(exec, step) }
  } catch (error) {
    return { threw: { error } }
  }
}

/**
 * Runs the borrower with `lent` as the call's arguments.
 *
 * It finds them however late it looks, so a tool never runs the corrected call unnoticed. Nobody
 * else finds them: no gate steps aside, and a wrapper that tries again does not send the fields.
 * @template T
 * @param {Execution} exec
 * @param {Arguments} lent
 * @param {() => T | Promise<T>} borrower
 * @returns {Promise<(Outcome<T> & { wasRead: boolean }) | undefined>} `wasRead` says whether the
 *   borrower looked. Nothing means that the arguments are read-only, and the borrower has not run.
 */
export async function runWithArguments(exec, lent, borrower) {
  const plainProperty = Object.getOwnPropertyDescriptor(exec, 'arguments')
  if (!plainProperty?.writable) return undefined

  let ownArguments = exec.arguments
  let wasRead = false
  const isLent = Reflect.defineProperty(exec, 'arguments', {
    get() {
      // Invariants 1 and 2: nobody but the borrower sees what is lent.
      if (runningCall.getStore() !== exec) return ownArguments
      wasRead = true
      return lent
    },
    set(value) {
      if (runningCall.getStore() === exec) lent = value
      else ownArguments = value
    },
  })
  if (!isLent) return undefined

  const outcome = await runUnchanged(exec, borrower)
  Reflect.defineProperty(exec, 'arguments', { ...plainProperty, value: ownArguments })
  return { ...outcome, wasRead }
}
