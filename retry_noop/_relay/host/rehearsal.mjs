// Tries each thing that a call will need of Cordis, on a private event, with the functions that calls use.

/** @import { Context, Dispose, Next } from './dsh.js' */
/** @import { Dispatch } from './line.mjs' */

import { attempt } from '../attempt.mjs'
import { threwIn } from './checks.mjs'
import { OURS, Veto, atEnd, hearLast, listenersInLine } from './line.mjs'

// An event's name cannot be a symbol on every Cordis. Listeners that are still leaving keep theirs.
let rehearsals = 0
const PREFIX = `retry-noop/rehearsal-${Math.random().toString(36).slice(2)}`

// A rival at an end of the line also claims a rank, in case a later Cordis heeds one.
const FRONT = { prepend: true, priority: 1e9, order: 1e9 }
const BACK = { prepend: false, priority: -1e9, order: -1e9 }

/**
 * @param {Context} root
 * @returns {string | undefined} what has changed, if anything has
 */
export function rehearse(root) {
  /** @type {Dispose[]} */
  const props = []
  rehearsals += 1
  try {
    return firstMismatch(stage(root, `${PREFIX}-${rehearsals}`, props))
  } catch (error) {
    return threwIn('the rehearsal', error)
  } finally {
    props.forEach(attempt)
  }
}

/** @param {ReturnType<typeof stage>} play */
function firstMismatch(play) {
  const { dispatch, ran, keptOurPlace } = play.once()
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
  if (!keptOurPlace) return 'our listener can no longer hear internal/dispatch last'
  if (`${play.once().ran}` !== `${ran.filter((name) => name !== 'leaver')}`)
    return 'a listener can no longer leave the line'
  if (play.withLatecomer().keptOurPlace)
    return 'a late listener is no longer announced on internal/listener'
  if (play.vetoed().length > 0) return 'a dispatch can no longer be ended as it is announced'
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
  /** @type {{ dispatch?: Dispatch, ran: string[], keptOurPlace?: boolean }} */
  let seen = { ran: [] }

  /**
   * Listens as another plugin would.
   * @param {string} name
   * @param {(...given: any[]) => unknown} listener
   * @param {{ prepend?: boolean }} [place]
   */
  function on(name, listener, place) {
    const stop = root.on(name, listener, { global: true, isProp: true, ...place })
    props.push(stop)
    return stop
  }

  /** @param {string} name Returns a listener that notes this name, and passes the call on. */
  function passes(name) {
    return (/** @type {object} */ _subject, /** @type {Next<any>} */ next) => {
      seen.ran.push(name)
      return next()
    }
  }

  /** @param {() => void} act */
  function whenAnnounced(act) {
    on('internal/dispatch', (_type, name) => {
      if (name === event) act()
    })
  }

  // A plugin that joins every dispatch might make this one wait, so it is kept out of ours.
  on('internal/listener', (name, _listener, options) => {
    const isOurEvent = String(name).startsWith(event)
    const isStranger = typeof options === 'object' && !options.retryNoop && !options.isProp
    // Cordis hands what is returned here to that plugin, and does not add its listener.
    return isOurEvent && isStranger ? () => {} : undefined
  })

  const removeLeaver = on(event, passes('leaver'))
  /** @type {Dispose[]} */
  let rivals = []
  whenAnnounced(() => {
    rivals.forEach(attempt)
    rivals = [on(event, passes('rival'), FRONT), on(event, passes('rival'), BACK)]
  })

  const asFirst = atEnd(root, 'first', event)
  const asLast = atEnd(root, 'last', event)
  /**
   * @param {object} heard
   * @param {Dispatch} dispatch
   */
  function hear(heard, dispatch) {
    seen.dispatch = dispatch
    asFirst(heard, (next) => {
      removeLeaver()
      return passes('first')(heard, next)
    })
    asLast(heard, (next) => {
      seen.keptOurPlace = dispatch.weKeptOurPlace()
      quietly(passes('last')(heard, next))
      attempt(() => quietly(dispatch.innermost(heard)))
    })
  }
  props.push(hearLast(root, { [event]: hear }, () => {}))

  function once() {
    seen = { ran: [] }
    quietly(root.waterfall(carrier, event, subject, async () => seen.ran.push('tool')))
    return seen
  }

  function withLatecomer() {
    whenAnnounced(() => on(event, passes('latecomer'), FRONT))
    return once()
  }

  function vetoed() {
    const vetoedEvent = `${event}-vetoed`
    const veto = () => {
      throw new Veto()
    }
    props.push(hearLast(root, { [vetoedEvent]: veto }, () => {}))
    seen = { ran: [] }
    const innermost = async () => seen.ran.push('tool')
    attempt(() => quietly(root.waterfall(carrier, vetoedEvent, subject, innermost)))
    return seen.ran
  }

  /** @param {object} heardCarrier Its filter shows that the announcement has handed it over. */
  function readOut(heardCarrier) {
    const gatesEvent = `${event}-gates`
    props.push(root.on(gatesEvent, passes('out of scope'), { ...OURS, global: false }))
    on(gatesEvent, passes('a'))
    on(gatesEvent, passes('b'))
    seen = { ran: [] }
    for (const gate of listenersInLine(root, gatesEvent, subject, heardCarrier) ?? []) {
      gate(/** @type {any} */ (subject), async () => ({ kind: 'allow' }))
    }
    return seen.ran
  }

  return { once, withLatecomer, vetoed, readOut }
}

/** @param {unknown} step An unhandled rejection would end DSH. */
function quietly(step) {
  Promise.resolve(step).catch(() => {})
}
