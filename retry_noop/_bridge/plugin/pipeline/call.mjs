// One call's single pass through DSH. It holds no rule: every yes and no is the worker's.

/** @import { Approval, Context, Execution, Result, Verdict } from '../dsh.js' */
/** @import { Ask } from '../worker/worker.mjs' */
/** @import { Plan } from './trips.mjs' */
/** @typedef {() => Promise<Result>} Next */

import { attempt } from '../attempt.mjs'
import { escalatesUnseen } from './approval.mjs'
import { errorOf, factsOf } from './facts.mjs'
import { assign, carriesFields, lend, running, split } from './fields.mjs'
import { wayThroughGates } from './review.mjs'
import { endRetry, forecast, judge, record } from './trips.mjs'

/** For a call that can go on neither with its fields nor without them. */
const DEAD_ENDS = {
  'mode-mismatch':
    'the sandbox mode changed while this call waited, so it did not run; send it again, and if this repeats, without sandbox_permissions and justification',
  'arguments-locked': 'this call did not run; send it again without sandbox_permissions and justification',
}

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
  /** @type {'new' | 'gates' | 'first attempt' | 'not run' | 'ran'} */
  let stage = 'new'
  let isOver = false
  /** @type {Result | undefined} */
  let firstResult
  /** @type {Result | undefined} what the wrappers got from us, unless they had given up */
  let answer
  /** @type {Promise<unknown> | undefined} */
  let lastRecord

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
      const sent = exec.arguments
      const passGates = call.hasLastWord() && wayThroughGates(root, exec, carrier, next)
      if (!passGates) return leaveAlone('outranked', next)
      const { fields, corrected } = split(sent)
      const covered = await forecast(converse(), exec, { fields, mode: modeNow() }, signalNow())
      if (!covered || exec.arguments !== sent) return next()
      // Gates step aside for a call with the fields, so they must judge the call without them.
      if (!assign(exec, corrected)) return leaveAlone('arguments-locked', next)
      plan = covered
      return passGates()
    },

    /** @param {Next} next */
    async aroundWrappers(next) {
      /** @type {Result | undefined} */
      let result
      try {
        return (result = await next())
      } finally {
        isOver = true
        // Out here, where waiting does not count against a wrapper's deadline.
        await Promise.all([lastRecord, noteWhatAWrapperDid(errorOf(result))])
      }
    },

    /** @param {Next} next */
    aroundTool(next) {
      // Kept from entry: a wrapper that times out puts the caller's signal back while we wait.
      const signal = signalNow()
      const result = carriesFields(exec.arguments) ? standAside(next) : plan ? rescue(plan, signal, next) : next()
      call.toolDone = result.then((given) => signal.aborted || (answer = given), () => {})
      return result
    },

    /** @param {Approval} request */
    escalatesUnseen: (request) => stage === 'first attempt' && !!plan && escalatesUnseen(request, exec, plan, modeNow()),
  }

  /**
   * @param {Plan} covered
   * @param {AbortSignal} signal
   * @param {Next} next
   */
  async function rescue(covered, signal, next) {
    const corrected = exec.arguments
    const isWanted = () => !isOver && !signal.aborted && exec.arguments === corrected
    // A retry would skip a wrapper that is behind ours.
    const isInnermost = call.hasLastWord()

    stage = 'not run'
    while (covered.mode !== modeNow()) {
      const again = await forecast(converse(), exec, { ...covered, mode: modeNow() }, signal)
      if (!again || !isWanted()) return deadEnd('mode-mismatch', covered)
      plan = covered = again
    }

    stage = 'first attempt'
    const first = (firstResult = await lend(exec, Object.freeze({ ...corrected, ...covered.fields }), next))
    stage = first && !first.isError ? 'ran' : 'not run'
    if (!first) return deadEnd('arguments-locked', covered)
    if (!first.isError || !isWanted()) return first
    if (!isInnermost) return leaveAlone('outranked', () => decline(covered, first))

    const ask = converse()
    if (!(await judge(ask, exec, covered, first, signal))) return first
    if (isWanted() && covered.mode === modeNow()) return retry(ask, signal, next)
    lastRecord = record(ask, { type: 'cancel', mode_changed: covered.mode !== modeNow() })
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
      lastRecord = endRetry(ask, error !== null && signal.aborted ? { type: 'cancel' } : { type: 'result', error })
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
    return result?.isError && !callerSignal.aborted ? decline({ fields, mode: modeNow() }, result) : result
  }

  /**
   * @template T
   * @param {typeof bar} reason
   * @param {() => T} goOn
   */
  function leaveAlone(reason, goOn) {
    bar = reason
    return goOn()
  }

  /**
   * @param {Plan} carried
   * @param {Result} rejection
   */
  function decline(carried, rejection) {
    lastRecord = record(converse(), { type: 'decline', ...factsOf(exec, carried), error: errorOf(rejection), reason: bar })
    return rejection
  }

  /**
   * @param {keyof typeof DEAD_ENDS} reason
   * @param {Plan} covered
   */
  function deadEnd(reason, covered) {
    lastRecord = record(converse(), { type: 'decline', ...factsOf(exec, covered), error: null, reason })
    const message = DEAD_ENDS[reason]
    return { isError: true, error: { message }, content: [{ type: 'text', text: `Error: ${message}` }] }
  }

  /**
   * A wrapper may answer the corrected call itself, or try it again past our listener.
   * @param {string | null} error how the wrappers ended the call
   */
  function noteWhatAWrapperDid(error) {
    const endsAsWeLeftIt = stage === 'not run' && error !== null && (!answer || error === errorOf(answer))
    if (!plan || stage === 'ran' || endsAsWeLeftIt) return undefined
    const ending = { error, first_error: firstResult && errorOf(firstResult), cancelled: callerSignal.aborted }
    return record(converse(), { type: 'note', ...factsOf(exec, plan), ...ending })
  }

  return call
}
