// One call's single pass through DSH. It holds no rule: every yes and no is the worker's.

/** @import { Approval, Context, Execution, Result, Verdict } from '../dsh.js' */
/** @import { Ask } from '../worker/worker.mjs' */
/** @import { Plan } from './trips.mjs' */
/** @typedef {() => Promise<Result>} Next */

import { attempt } from '../attempt.mjs'
import { escalatesUnseen } from './approval.mjs'
import { errorOf, factsOf } from './facts.mjs'
import { assign, carriesFields, lend, running, split } from './fields.mjs'
import { passGates } from './review.mjs'
import { forecast, judge, record } from './trips.mjs'

const MODE_CHANGED = 'the sandbox mode changed while this call waited, so it did not run; send it again'
const LOCKED = 'send this call again without sandbox_permissions and justification'

/**
 * @param {Context} root
 * @param {() => Ask} converse
 * @param {Execution} exec
 * @param {object} carrier
 */
export function follow(root, converse, exec, carrier) {
  const callerSignal = exec.signal
  /** @type {Plan | undefined} set once the gates are shown the corrected call */
  let plan
  /** @type {'gates-saw-fields' | 'outranked' | 'arguments-locked'} why it is not retried, if it is not */
  let bar = 'gates-saw-fields'
  /** @type {'new' | 'gates' | 'first attempt' | 'refused' | 'ran'} */
  let stage = 'new'
  let isOver = false

  const modeNow = () => attempt(() => root.get('sandboxPolicy')?.resolve({ session: exec.agent?.session }).mode)
  // A signal of its own: many calls share the caller's, whose list of listeners is slow to grow.
  const signalNow = () => AbortSignal.any([exec.signal, callerSignal])

  const call = {
    /** Whether our listener is at the very end of the line, in the dispatch under way. */
    hasLastWord: () => false,
    /** @type {Promise<unknown>} */
    toolDone: Promise.resolve(),

    /** @param {() => Promise<Verdict>} next */
    async beforeGates(next) {
      if (stage !== 'new' || !carriesFields(exec.arguments)) return next()
      stage = 'gates'
      if (!call.hasLastWord()) return (bar = 'outranked'), next()
      const sent = exec.arguments
      const { fields, corrected } = split(sent)
      const covered = await forecast(converse(), exec, { fields, mode: modeNow() }, signalNow())
      if (!covered || exec.arguments !== sent) return next()
      // Gates step aside for a call with the fields, so they must judge the call without them.
      if (!assign(exec, corrected)) return (bar = 'arguments-locked'), next()
      plan = covered
      return passGates(root, exec, carrier, sent, next)
    },

    /**
     * A wrapper may answer the corrected call itself, or try it again. That is recorded afterwards.
     * @param {Next} next
     */
    async aroundWrappers(next) {
      /** @type {Result | undefined} */
      let result
      try {
        return (result = await next())
      } finally {
        isOver = true
        const error = errorOf(result)
        if (plan && stage !== 'ran' && (stage !== 'refused' || error === null)) {
          await record(converse(), { type: 'note', ...factsOf(exec, plan), error, cancelled: callerSignal.aborted })
        }
      }
    },

    /** @param {Next} next */
    aroundTool(next) {
      const result = carriesFields(exec.arguments) ? standAside(next) : plan ? rescue(plan, next) : next()
      call.toolDone = Promise.allSettled([result])
      return result
    },

    /** @param {Approval} request */
    escalatesUnseen: (request) => stage === 'first attempt' && !!plan && escalatesUnseen(request, exec, plan, modeNow()),
  }

  /**
   * @param {Plan} covered
   * @param {Next} next
   */
  async function rescue(covered, next) {
    // Kept from entry: a wrapper that times out puts the caller's signal back while we wait.
    const signal = signalNow()
    const corrected = exec.arguments
    const isWanted = () => !isOver && !signal.aborted && exec.arguments === corrected
    // A retry would skip a wrapper that is behind ours.
    const isInnermost = call.hasLastWord()

    stage = 'refused'
    while (covered.mode !== modeNow()) {
      const again = await forecast(converse(), exec, { ...covered, mode: modeNow() }, signal)
      if (!again || !isWanted()) return failure(MODE_CHANGED)
      plan = covered = again
    }

    stage = 'first attempt'
    const first = (await lend(exec, covered.fields, next)) ?? failure(LOCKED)
    stage = first.isError ? 'refused' : 'ran'
    if (!first.isError || !isWanted()) return first
    if (!isInnermost) return (bar = 'outranked'), decline(covered.fields, first)

    const ask = converse()
    if (!(await judge(ask, exec, covered, first, signal))) return first
    if (isWanted() && covered.mode === modeNow()) return retry(ask, signal, next)
    await record(ask, { type: 'cancel', mode_changed: covered.mode !== modeNow() })
    return first
  }

  /**
   * @param {Ask} ask
   * @param {AbortSignal} signal
   * @param {Next} next
   */
  async function retry(ask, signal, next) {
    stage = 'ran'
    /** @type {Result | undefined} */
    let result
    try {
      return (result = await next())
    } finally {
      const error = errorOf(result)
      await record(ask, error !== null && signal.aborted ? { type: 'cancel' } : { type: 'result', error, dispatched: true })
    }
  }

  /**
   * The gates saw these fields, or put them there, so DSH's answer stands.
   * @param {Next} next
   */
  async function standAside(next) {
    stage = 'ran'
    const fields = exec.arguments
    const result = await running.run(exec, next)
    return result?.isError && !callerSignal.aborted ? decline(fields, result) : result
  }

  /**
   * @param {Plan['fields']} fields
   * @param {Result} result
   */
  async function decline(fields, result) {
    const facts = factsOf(exec, { fields, mode: modeNow() })
    await record(converse(), { type: 'decline', ...facts, error: errorOf(result), reason: bar })
    return result
  }

  return call
}

/** @param {string} message */
function failure(message) {
  return { isError: true, error: { message }, content: [{ type: 'text', text: `Error: ${message}` }] }
}
