// Follows each call that carries the fields, and steps in at the right places.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Execution } from '../host/dsh.js' */
/** @import { Converse } from '../worker/worker.mjs' */

import { withhold } from './approval.mjs'
import { follow } from './call.mjs'
import { carriesFields } from './fields.mjs'

/**
 * @param {Host} host
 * @param {Converse} converse
 * @param {(exec: Execution) => boolean} isOurs
 * @returns {(done: () => void) => void} leaves the pipeline once the calls in flight have ended
 */
export function joinPipeline(host, converse, isOurs) {
  /** @type {WeakMap<Execution, ReturnType<typeof follow> | null>} null for one that was heard, but is not ours */
  const calls = new WeakMap()
  const pastTheGates = new WeakSet()
  let open = 0
  /** @type {(() => void) | undefined} */
  let whenNoneIsOpen
  const close = () => --open === 0 && whenNoneIsOpen?.()
  // A plugin may put a call to the gates that it never runs, and that has no result.
  const abandoned = new FinalizationRegistry(close)

  const [gate, outer, approver] = ['tools/pre-execute', 'tools/execute', 'approval/request'].map(
    (event) => host.atEnd('first', event),
  )
  const inner = host.atEnd('last', 'tools/execute')

  const stopHearing = host.hearLast({
    'tools/pre-execute'(exec, dispatch) {
      // In a second pass, the gates of the first have judged the call as it was then.
      if (calls.has(exec)) return
      const call =
        carriesFields(exec.arguments) && isOurs(exec) ? follow(host, converse, exec) : null
      calls.set(exec, call)
      if (!call) return
      abandoned.register(exec, undefined, exec)
      open += 1
      host.expect(exec)
      gate(exec, (next) => call.beforeGates(next, dispatch))
    },
    'tools/execute'(exec, dispatch) {
      const call = calls.get(exec)
      if (!call?.isAtTheGates()) return
      pastTheGates.add(exec)
      outer(exec, call.aroundWrappers)
      inner(exec, (next) => call.aroundTool(next, dispatch))
    },
    'approval/request': (request) =>
      withhold(request) && approver(request, async () => 'cancelled'),
  })
  const stopWatching = host.onResult((exec, result) => {
    if (!calls.has(exec)) return host.checkUnheard(exec, result, carriesFields(exec.arguments))
    void calls
      .get(exec)
      ?.afterResult(result, pastTheGates.has(exec))
      .catch(host.onError)
      .then(() => abandoned.unregister(exec) && close())
  })

  return (done) => {
    whenNoneIsOpen = () => [stopHearing, stopWatching, done].forEach((step) => step())
    if (open === 0) whenNoneIsOpen()
  }
}
