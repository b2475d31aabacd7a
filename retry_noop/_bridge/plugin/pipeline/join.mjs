// Follows each call that carries the fields, and steps in at the right places.

/** @import { Context, Execution } from '../dsh.js' */
/** @import { Ask } from '../worker/worker.mjs' */
/** @typedef {ReturnType<typeof follow>} Call */

import { follow } from './call.mjs'
import { carriesFields } from './fields.mjs'
import { atEnd, hearLast } from './line.mjs'

/**
 * @param {Context} root
 * @param {() => Ask} converse
 * @param {(exec: Execution) => boolean} isOurs
 * @returns {(done: () => void) => void} leaves the pipeline once the calls in flight have ended
 */
export function joinPipeline(root, converse, isOurs) {
  /** @type {WeakMap<Execution, Call>} */
  const calls = new WeakMap()
  /** @type {Set<Call>} */
  const pastTheGates = new Set()
  let open = 0
  /** @type {(() => void) | undefined} */
  let whenNoneIsOpen
  const close = () => --open === 0 && whenNoneIsOpen?.()
  // A plugin may put a call to the gates that it never runs, and that has no result.
  const abandoned = new FinalizationRegistry(close)

  const gate = atEnd(root, 'first', 'tools/pre-execute', (exec, next) => calls.get(exec)?.beforeGates(next) ?? next())
  const outer = atEnd(root, 'first', 'tools/execute', (exec, next) => calls.get(exec)?.aroundWrappers(next) ?? next())
  const inner = atEnd(root, 'last', 'tools/execute', (exec, next) => calls.get(exec)?.aroundTool(next) ?? next())
  const approver = atEnd(root, 'first', 'approval/request', async (request, next) =>
    [...pastTheGates].some((call) => call.escalatesUnseen(request)) ? 'cancelled' : next(),
  )

  /** @type {Record<string, (() => void)[]>} */
  const places = { 'tools/pre-execute': [gate], 'tools/execute': [outer, inner] }

  const stop = hearLast(root, (event, exec, carrier, hasLastWord) => {
    if (event === 'tools/pre-execute' && carriesFields(exec.arguments) && isOurs(exec)) {
      calls.set(exec, follow(root, converse, exec, carrier))
      abandoned.register(exec, undefined, exec)
      open += 1
    }
    if (open === 0) return
    if (event === 'approval/request') return approver()
    const call = calls.get(exec)
    if (call && event === 'tools/result') {
      // A wrapper may have given up on an attempt that still has to be watched.
      void call.toolDone.then(() => forget(exec, call))
    } else if (call && event in places) {
      if (event === 'tools/execute') pastTheGates.add(call)
      call.hasLastWord = hasLastWord
      places[event].forEach((place) => place())
    }
  })

  /**
   * @param {Execution} exec
   * @param {Call} call
   */
  function forget(exec, call) {
    calls.delete(exec)
    pastTheGates.delete(call)
    if (abandoned.unregister(exec)) close()
  }

  return (done) => {
    whenNoneIsOpen = () => [stop, done].forEach((step) => step())
    if (open === 0) whenNoneIsOpen()
  }
}
