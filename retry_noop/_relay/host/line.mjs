// Gets a listener to the very front or the very back of the line, for one dispatch.

/** @import { Context, Dispose, Gate, Next } from './dsh.js' */

import { attempt } from '../attempt.mjs'

/**
 * @typedef {object} Dispatch
 * @property {object} carrier
 * @property {Next<any>} innermost what the last listener's `next` calls
 * @property {boolean} isLastWord no other plugin hears of this dispatch after us
 * @property {boolean} hasNewcomer another plugin's listener has joined just now, and may leave as soon
 * @property {() => boolean} weKeptOurPlace whether our listeners are still at the ends of this line
 */
/** @typedef {Record<string, (subject: any, dispatch: Dispatch) => void>} Hearers */

/** A hearer throws this to end the dispatch before it reaches any listener. */
export class Veto extends Error {}

/** Cordis hands options on as they are, so `retryNoop` marks the listeners of any of our mounts. */
export const OURS = { global: true, retryNoop: true }

/**
 * How many listeners others have added to each event, while we were there to hear it.
 * @type {Map<unknown, number>}
 */
const arrivals = new Map()

/**
 * Cordis reads an event's listeners right after it has announced the event on `internal/dispatch`.
 * So whoever hears that last has the last word on their order, as has one after whom nobody adds any.
 * @param {Context} root
 * @param {Hearers} hearers by event
 * @param {(error: unknown) => void} onError a throw from here would fail DSH's own dispatch
 * @returns {Dispose}
 */
export function hearLast(root, hearers, onError) {
  const byEvent = new Map(Object.entries(hearers))
  const justJoined = new Set()

  function listen() {
    const turn = { isLast: true, stop: () => {} }
    /** @type {(type: string, event: string, args: any[], carrier: object) => void} */
    const listener = (_type, event, args, carrier) => {
      if (!turn.isLast && turn === current) attempt(moveToTheBack)
      const hear = byEvent.get(event)
      if (!hear) return
      const wasLast = turn.isLast
      const arrivalsBefore = arrivals.get(event)
      try {
        // At once: after the announcement, Cordis takes the innermost function out of `args`.
        hear(args[0], {
          carrier,
          innermost: args[1],
          isLastWord: wasLast,
          hasNewcomer: justJoined.has(event),
          // Invariants 1 and 2: whoever hears after us may take an end of the line from us.
          weKeptOurPlace: () => wasLast || arrivals.get(event) === arrivalsBefore,
        })
      } catch (error) {
        if (error instanceof Veto) throw error
        onError(error)
      }
    }
    turn.stop = listenLightly(root, 'internal/dispatch', listener)
    return turn
  }
  function moveToTheBack() {
    const { stop } = current
    current = listen()
    stop()
  }

  let current = listen()
  const unwatch = root.on(
    'internal/listener',
    (event, _listener, options) => {
      if (options?.retryNoop) return
      arrivals.set(event, (arrivals.get(event) ?? 0) + 1)
      justJoined.add(event)
      queueMicrotask(() => justJoined.delete(event))
      if (event === 'internal/dispatch' && !options?.prepend) current.isLast = false
    },
    OURS,
  )
  return () => {
    unwatch()
    current.stop()
  }
}

/**
 * For a listener that hears every call, or each piece of a streamed reply. Cordis would call it through a slow proxy.
 * @param {Context} root
 * @param {string} event
 * @param {(...given: any[]) => unknown} listener
 */
export function listenLightly(root, event, listener) {
  const bind = { value: (/** @type {unknown} */ given) => given }
  const withoutProxy = () =>
    root.extend({ reflect: Object.create(root.reflect, { bind }) }).on(event, listener, OURS)
  return attempt(withoutProxy) ?? root.on(event, listener, OURS)
}

/**
 * One listener serves all calls: with one each, 2,000 calls at once would take quadratic time.
 * @param {Context} root
 * @param {'first' | 'last'} end
 * @param {string} event
 * @returns {(subject: object, handle: (next: Next<any>) => unknown) => void} has `handle` called, once, in the dispatch being announced
 */
export function atEnd(root, end, event) {
  /** @type {WeakMap<object, (next: Next<any>) => unknown>} */
  const waiting = new WeakMap()
  /** @type {(subject: object, next: Next<any>) => unknown} */
  const listener = (subject, next) => {
    const handle = waiting.get(subject)
    waiting.delete(subject)
    return handle ? handle(next) : next()
  }
  /** @type {Dispose | undefined} */
  let remove
  function leave() {
    attempt(() => remove?.())
    remove = undefined
  }
  return (subject, handle) => {
    waiting.set(subject, handle)
    leave()
    // A DSH that is shutting down takes no more listeners.
    remove = attempt(() => root.on(event, listener, { ...OURS, prepend: end === 'first' }))
    queueMicrotask(leave)
  }
}

/**
 * To read them announces the dispatch again. If a listener then joins, it may be in line twice.
 * @param {Context} root
 * @param {string} event
 * @param {object} subject
 * @param {object} carrier
 * @returns {Gate[] | undefined} nothing when in that doubt
 */
export function listenersInLine(root, event, subject, carrier) {
  const before = arrivals.get(event)
  const listeners = attempt(() => root.events.dispatch('waterfall', [carrier, event, subject]))
  // Invariant 1: the gates that are asked one by one are those that DSH would have asked.
  return arrivals.get(event) === before ? listeners : undefined
}
