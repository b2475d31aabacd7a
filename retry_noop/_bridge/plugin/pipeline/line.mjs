// Gets a listener to the very front or the very back of the line, for one dispatch.

/** @import { Context, Dispose, Events, Execution } from '../dsh.js' */

import { attempt } from '../attempt.mjs'

const OURS = { global: true, retryNoop: true }

/**
 * Cordis reads an event's listeners right after it has announced the event on `internal/dispatch`.
 * So whoever hears that last has the last word on their order, as has one after whom nobody adds any.
 * @param {Context} root
 * @param {(event: string, exec: Execution, carrier: object, hasLastWord: () => boolean) => void} hear
 * @returns {Dispose}
 */
export function hearLast(root, hear) {
  function listen() {
    const turn = { isLast: true, stop: () => {} }
    /** @type {Events['internal/dispatch']} */
    const listener = (_type, event, args, carrier) => {
      if (!turn.isLast && turn === current) attempt(moveToTheBack)
      const [wasLast, before] = [turn.isLast, arrivals]
      hear(event, args[0], carrier, () => wasLast || arrivals === before)
    }
    // It hears each piece of a streamed reply. Cordis binds it through a slow proxy, which this skips.
    turn.stop = root.on('internal/dispatch', Object.assign(listener, { bind: () => listener }), OURS)
    return turn
  }
  function moveToTheBack() {
    const { stop } = current
    current = listen()
    stop()
  }

  let arrivals = 0
  let current = listen()
  const unwatch = root.on('internal/listener', (event, _listener, options) => {
    if (options.retryNoop) return
    arrivals += 1
    if (event === 'internal/dispatch' && !options.prepend) current.isLast = false
  }, OURS)
  return () => [unwatch, current.stop].forEach((stop) => stop())
}

/**
 * One listener serves all calls: with one each, 2,000 calls at once would take quadratic time.
 * @template {keyof Events} Name
 * @param {Context} root
 * @param {'first' | 'last'} end
 * @param {Name} event
 * @param {Events[Name]} listener
 * @returns {() => void} places it for the dispatch that is being announced
 */
export function atEnd(root, end, event, listener) {
  /** @type {Dispose | undefined} */
  let remove
  function leave() {
    remove?.()
    remove = undefined
  }
  return () => {
    leave()
    // A DSH that is shutting down takes no more listeners.
    remove = attempt(() => root.on(event, listener, { ...OURS, prepend: end === 'first' }))
    queueMicrotask(leave)
  }
}

/**
 * To read them announces the dispatch again. If a gate then joins, it may be in line twice.
 * @param {Context} root
 * @param {Execution} exec
 * @param {object} carrier
 * @returns nothing when in that doubt
 */
export function gatesInLine(root, exec, carrier) {
  let isInDoubt = false
  const unwatch = root.on('internal/listener', (event, _listener, options) => {
    isInDoubt ||= event === 'tools/pre-execute' && !options.retryNoop
  }, OURS)
  const gates = attempt(() => root.events.dispatch('waterfall', [carrier, 'tools/pre-execute', exec]))
  unwatch()
  return isInDoubt ? undefined : gates
}
