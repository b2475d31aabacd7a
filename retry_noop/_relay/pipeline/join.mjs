// Hears each call that carries the fields, and puts the steps of call.mjs in line for it.
// The invariants are listed there.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Approval, Execution, Result } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Converse } from '../worker/worker.mjs' */

import { Veto } from '../host/line.mjs'
import { mustCancel } from './approval.mjs'
import { stepsFor } from './call.mjs'
import { carriesFields } from './fields.mjs'

/**
 * @param {Host} host
 * @param {Converse} converse
 * @param {(exec: Execution) => boolean} isOurs
 * @returns {(done: () => void) => void} leaves the pipeline once the calls in flight have ended
 */
export function joinPipeline(host, converse, isOurs) {
  /** @type {WeakSet<Execution>} */
  const heard = new WeakSet()
  /** @type {WeakMap<Execution, ReturnType<typeof stepsFor>>} */
  const followed = new WeakMap()
  /** @type {WeakSet<Execution>} */
  const pastTheGates = new WeakSet()
  let callsInFlight = 0
  /** @type {(() => void) | undefined} */
  let whenNoneIsInFlight
  // A plugin may put a call to the gates that it never runs, and that has no result.
  const abandoned = new FinalizationRegistry(countEnd)

  const asFirstGate = host.atEnd('first', 'tools/pre-execute')
  const asOutermostWrapper = host.atEnd('first', 'tools/execute')
  const asInnermostWrapper = host.atEnd('last', 'tools/execute')
  const asFirstApprover = host.atEnd('first', 'approval/request')

  /**
   * @param {Execution} exec
   * @param {Dispatch} dispatch
   */
  function hearGates(exec, dispatch) {
    // Invariant 1: in a second pass, the gates of the first have judged the call as it was then.
    if (heard.has(exec)) return
    heard.add(exec)
    if (!carriesFields(exec.arguments) || !isOurs(exec)) return

    const call = stepsFor(host, converse, exec)
    followed.set(exec, call)
    abandoned.register(exec, undefined, exec)
    callsInFlight += 1
    host.expect(exec)
    // Invariant 1: the fields come off ahead of every gate.
    asFirstGate(exec, (next) => call.beforeGates(next, dispatch))
  }

  /**
   * @param {Execution} exec
   * @param {Dispatch} dispatch
   */
  function hearWrappers(exec, dispatch) {
    const call = followed.get(exec)
    // Invariant 3: a second pass through the wrappers is no second rescue.
    if (!call || pastTheGates.has(exec)) return
    pastTheGates.add(exec)
    asOutermostWrapper(exec, call.aroundWrappers)
    // Invariants 1 and 2: both attempts happen behind every wrapper.
    asInnermostWrapper(exec, (next) => call.aroundTool(next, dispatch))
  }

  /**
   * @param {Approval} request
   * @param {Dispatch} dispatch
   */
  function hearApproval(request, dispatch) {
    if (!mustCancel(request)) return
    // Invariant 2: the request is cancelled ahead of every approver.
    asFirstApprover(request, async () => 'cancelled')
    // Invariant 2: a plugin that hears after us could still get ahead, and a grant cannot be taken
    // back. So the request then reaches nobody, which DSH takes as a refusal.
    if (!dispatch.isLastWord) throw new Veto('retry-noop: this request was withheld')
  }

  /**
   * @param {Execution} exec
   * @param {Result} result
   */
  function hearResult(exec, result) {
    if (!heard.has(exec)) host.checkUnheard(exec, result, carriesFields(exec.arguments))
    const call = followed.get(exec)
    if (!call) return
    if (!pastTheGates.has(exec) && !result.isError) {
      host.faults.standAside('a call ran without passing tools/execute')
    }
    const isSettled = call.afterResult(result).catch(host.onError)
    void isSettled.then(() => {
      if (abandoned.unregister(exec)) countEnd()
    })
  }

  function countEnd() {
    callsInFlight -= 1
    if (callsInFlight === 0) whenNoneIsInFlight?.()
  }

  const stopHearing = host.hearLast({
    'tools/pre-execute': hearGates,
    'tools/execute': hearWrappers,
    'approval/request': hearApproval,
  })
  const stopHearingResults = host.onResult(hearResult)

  return function leave(done) {
    whenNoneIsInFlight = () => {
      stopHearing()
      stopHearingResults()
      done()
    }
    if (callsInFlight === 0) whenNoneIsInFlight()
  }
}
