// One call's single pass through DSH. It holds no rule: every yes and no is the worker's.
// Each guard here and in rescue.mjs serves one of three invariants:
//   1. The gates judge the call that will run.
//   2. The first attempt can win nothing that the gates did not see.
//   3. The tool acts at most once, and never before its record.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Execution, Next, Result, Verdict } from '../host/dsh.js' */
/** @import { Dispatch } from '../host/line.mjs' */
/** @import { Converse } from '../worker/worker.mjs' */
/** @import { Bar, Visit } from './rescue.mjs' */
/** @import { Plan } from './trips.mjs' */

import { LOCKED, assign, running } from '../host/arguments.mjs'
import { carriesFields, split } from './fields.mjs'
import { failure, rescue } from './rescue.mjs'
import { wayThroughGates } from './review.mjs'
import { forecast, tellEnding } from './trips.mjs'

/**
 * @param {Host} host
 * @param {Converse} converse
 * @param {Execution} exec
 */
export function follow(host, converse, exec) {
  const { arguments: sent, signal: callerSignal } = exec
  const { fields, corrected } = split(sent)
  /** @type {Plan | Bar} a plan once the gates are shown the corrected call; until then, why they are not */
  let course = 'outranked'
  /** @type {'gates' | 'wrappers' | 'answered' | 'failed'} */
  let stage = 'gates'
  /** @type {Promise<Visit> | undefined} */
  let visit

  const isOver = () => stage === 'answered' || stage === 'failed'
  const asSent = () => ({ fields, mode: host.modeOf(exec) })
  // A signal of its own: many calls share the caller's, whose list of listeners is slow to grow.
  const signalNow = () =>
    AbortSignal.any([exec.signal, callerSignal].filter((signal) => signal instanceof AbortSignal))
  // At once, so that the worker thinks while we get into line.
  const asked = forecast(converse(), exec, asSent(), signalNow()).catch(host.onError)

  /** @type {(visited: Visit | undefined, result: Result | undefined) => unknown} */
  function tell(visited, result) {
    const unreached = () =>
      typeof course === 'string' ? { plan: asSent(), asSent: true } : { plan: course }
    return tellEnding(converse, exec, visited ?? unreached(), result, callerSignal?.aborted)
  }

  /** @type {(next: Next<Result>) => Promise<Visit>} The gates saw these fields, or put them there. */
  async function leaveAlone(next) {
    /** @type {Visit} */
    const left = {
      plan: asSent(),
      asSent: true,
      bar: typeof course === 'string' ? course : 'gates-saw-fields',
    }
    try {
      const first = await running.run(exec, next)
      return { ...left, first, result: first }
    } catch (error) {
      return { ...left, first: failure(''), result: failure(''), threw: { error } }
    }
  }

  const ourThrow = (/** @type {unknown} */ error) => (
    host.onError(error),
    { plan: asSent(), threw: { error } }
  )

  return {
    isAtTheGates: () => stage === 'gates',

    /** @type {(next: Next<Verdict>, dispatch: Dispatch) => Promise<Verdict>} */
    async beforeGates(next, dispatch) {
      const passGates = dispatch.hasLastWord() && wayThroughGates(host, exec, dispatch, next)
      if (!passGates) return next()
      const plan = await asked
      // 1: gates step aside for a call with the fields, so they must judge the call without them.
      if (!plan || exec.arguments !== sent) course = 'gates-saw-fields'
      else course = assign(exec, corrected) ? plan : 'arguments-locked'
      return course === plan ? passGates() : next()
    },

    /** @type {(next: Next<Result>) => Promise<Result>} */
    async aroundWrappers(next) {
      stage = 'wrappers'
      // Not at the gates, to which a plugin may put a frozen call of its own.
      if (course === 'arguments-locked') host.standAside(LOCKED)
      /** @type {Result | undefined} */
      let result
      try {
        return (result = await next())
      } finally {
        stage = result && !result.isError ? 'answered' : 'failed'
        const told = Promise.resolve(visit)
          .then((visited) => tell(visited, result))
          .catch(host.onError)
        // Out here, waiting does not count against a wrapper's deadline. A tool that it gave up on is not waited for.
        if ((await Promise.race([visit, false])) !== false) await told
      }
    },

    /** @type {(next: Next<Result>, dispatch: Dispatch) => Promise<Result>} */
    async aroundTool(next, dispatch) {
      const isUntold = stage === 'failed'
      // Kept from entry: a wrapper that times out puts the caller's signal back while we wait.
      const signal = signalNow()
      if (typeof course === 'string' || carriesFields(exec.arguments)) visit = leaveAlone(next)
      else
        visit = rescue({ host, converse, exec, dispatch, signal, isOver }, course, next).catch(
          ourThrow,
        )
      const visited = await visit
      visited.wasDropped = isOver() || signal.aborted
      if (isUntold && visited.asSent) void tell(visited, visited.result)
      if (visited.threw) throw visited.threw.error
      return /** @type {Result} */ (visited.result)
    },

    /** @type {(result: Result, wasAnnounced: boolean) => Promise<unknown>} */
    async afterResult(result, wasAnnounced) {
      if (stage === 'gates' && !result.isError) {
        if (!wasAnnounced) host.standAside('a call ran without passing tools/execute')
        await tell(undefined, result)
      }
      // A wrapper may have given up on an attempt that still has to be watched.
      return visit
    },
  }
}
