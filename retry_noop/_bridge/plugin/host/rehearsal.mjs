// Tries each thing that a call will need of Cordis, on a private event, with the functions that calls use.

/** @import { Context, Dispose, Next } from './dsh.js' */
/** @import { Dispatch } from './line.mjs' */

import { attempt } from '../attempt.mjs'
import { threwIn } from './checks.mjs'
import { OURS, atEnd, hearLast, listenersInLine } from './line.mjs'

// An event's name cannot be a symbol on every Cordis. Listeners that are still leaving keep theirs.
let rehearsals = 0
const PREFIX = `retry-noop/rehearsal-${Math.random().toString(36).slice(2)}`

/**
 * @param {Context} root
 * @returns {string | undefined} what has changed, if anything has
 */
export function rehearse(root) {
  /** @type {Dispose[]} */
  const props = []
  try {
    return firstMismatch(stage(root, `${PREFIX}-${++rehearsals}`, props))
  } catch (error) {
    return threwIn('the rehearsal', error)
  } finally {
    props.forEach(attempt)
  }
}

/** @param {ReturnType<typeof stage>} play */
function firstMismatch(play) {
  const { dispatch, ran, hadLastWord } = play.once()
  if (!dispatch) return 'a dispatch is no longer announced on internal/dispatch'
  if (!ran.includes('first'))
    return 'a listener that joins as a dispatch is announced is no longer called'
  if (ran[0] !== 'first') return 'a listener can no longer take the front of the line'
  if (!ran.includes('leaver')) return 'a listener that leaves during a dispatch is no longer called'
  if (!`${ran}`.startsWith('first,rival,leaver,rival,last,tool'))
    return 'a listener can no longer take the back of the line'
  if (typeof dispatch.innermost !== 'function')
    return 'internal/dispatch no longer hands over the innermost function'
  if (`${ran.slice(5)}` !== 'tool,tool')
    return 'the innermost function no longer runs the tool a second time'
  if (!hadLastWord) return 'our listener can no longer hear internal/dispatch last'
  if (`${play.once().ran}` !== `${ran.filter((name) => name !== 'leaver')}`)
    return 'a listener can no longer leave the line'
  if (play.withLatecomer().hadLastWord)
    return 'a late listener is no longer announced on internal/listener'
  if (`${play.readOut(dispatch.carrier)}` !== 'a,b')
    return "an event's listeners can no longer be read in their order"
  return undefined
}

/**
 * @param {Context} root
 * @param {string} event
 * @param {Dispose[]} props all that has to be taken down afterwards
 */
function stage(root, event, props) {
  const subject = {}
  // DSH's carriers leave out the listeners of other agents' scopes.
  const carrier = { [Symbol.for('cordis.filter')]: () => false }
  /** @type {{ dispatch?: Dispatch, ran: string[], hadLastWord?: boolean }} */
  let seen = { ran: [] }

  /** @type {(name: string, listener: (...given: any[]) => unknown, prepend?: boolean) => Dispose} */
  const on = (name, listener, prepend) =>
    props[props.push(root.on(name, listener, rivalsOptions(prepend))) - 1]
  const passes =
    (/** @type {string} */ name) => (/** @type {object} */ _, /** @type {Next<any>} */ next) => (
      seen.ran.push(name),
      next()
    )
  const whenAnnounced = (/** @type {() => void} */ act) =>
    on('internal/dispatch', (_type, name) => void (name === event && act()))
  // An unhandled rejection would end DSH.
  const quietly = (/** @type {() => unknown} */ step) =>
    void Promise.resolve(step()).catch(() => {})

  // A plugin that joins every dispatch might make this one wait. What this returns takes its listener's place.
  on('internal/listener', (name, _listener, options) =>
    String(name).startsWith(event) &&
    typeof options === 'object' &&
    !options.retryNoop &&
    !options.isProp
      ? () => {}
      : undefined,
  )

  const leave = on(event, passes('leaver'))
  /** @type {Dispose[]} */
  let rivals = []
  whenAnnounced(() => {
    rivals.forEach(attempt)
    rivals = [true, false].map((prepend) => on(event, passes('rival'), prepend))
  })
  const [first, last] = [atEnd(root, 'first', event), atEnd(root, 'last', event)]
  /** @type {(heard: object, dispatch: Dispatch) => void} */
  const hear = (heard, dispatch) => {
    seen.dispatch = dispatch
    first(heard, (next) => (leave(), passes('first')(heard, next)))
    last(heard, (next) => {
      seen.hadLastWord = dispatch.hasLastWord()
      quietly(() => passes('last')(heard, next))
      attempt(() => quietly(() => dispatch.innermost(heard)))
    })
  }
  props.push(hearLast(root, { [event]: hear }, () => {}))

  function once() {
    seen = { ran: [] }
    quietly(() => root.waterfall(carrier, event, subject, async () => seen.ran.push('tool')))
    return seen
  }
  return {
    once,
    withLatecomer: () => (whenAnnounced(() => on(event, passes('latecomer'), true)), once()),
    readOut(/** @type {object} */ heardCarrier) {
      // Its filter shows that the announcement has handed over the carrier.
      props.push(root.on(`${event}-gates`, passes('out of scope'), { ...OURS, global: false }))
      for (const name of ['a', 'b']) on(`${event}-gates`, passes(name))
      seen = { ran: [] }
      listenersInLine(root, `${event}-gates`, subject, heardCarrier)?.forEach((gate) =>
        gate(/** @type {any} */ (subject), async () => ({ kind: 'allow' })),
      )
      return seen.ran
    },
  }
}

/** @param {boolean} [prepend] A rival at an end also claims a rank, in case a later Cordis heeds one. */
function rivalsOptions(prepend) {
  const rank = prepend === undefined ? 0 : prepend ? 1e9 : -1e9
  return { global: true, prepend, isProp: true, ...(rank && { priority: rank, order: rank }) }
}
