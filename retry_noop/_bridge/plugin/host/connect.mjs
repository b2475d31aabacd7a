// All that the relay asks of Cordis and of DSH's services. Nothing outside this folder holds a context.

/** @import { Commands, Context, Dispose, Execution, Result } from './dsh.js' */
/** @import { Hearers } from './line.mjs' */
/** @typedef {NonNullable<ReturnType<typeof connect>>} Host */

import { attempt } from '../attempt.mjs'
import { threwIn, watchForUnheard } from './checks.mjs'
import { atEnd, hearLast, listenLightly, listenersInLine } from './line.mjs'
import { rehearse } from './rehearsal.mjs'
import { agentsAtWork, isUnderAutoReview, modeOf, offersFields } from './services.mjs'

/**
 * @param {Context} ctx
 * @param {(change: string) => void} standAside
 * @returns nothing if the rehearsal fails
 */
export function connect(ctx, standAside) {
  const root = attempt(() => ctx[Symbol.for('cordis.root')]) ?? attempt(() => ctx.root)
  if (!root) return void standAside('the root context is out of reach')

  const passesRehearsal = () => {
    const change = rehearse(root)
    if (change) standAside(change)
    return !change
  }
  if (!passesRehearsal()) return undefined
  const onError = (/** @type {unknown} */ error) => standAside(threwIn('following a call', error))

  return {
    standAside,
    onError,
    passesRehearsal,
    hearLast: (/** @type {Hearers} */ hearers) => hearLast(root, hearers, onError),
    atEnd: atEnd.bind(undefined, root),
    gatesInLine: listenersInLine.bind(undefined, root, 'tools/pre-execute'),
    modeOf: (/** @type {Execution} */ exec) => modeOf(root, exec, standAside),
    offersFields: offersFields.bind(undefined, root),
    isUnderAutoReview: isUnderAutoReview.bind(undefined, root),
    ...watchForUnheard(agentsAtWork(root), standAside),
    /** By the public way, which lasts when the internal ones go. DSH contains a throw from here. */
    onResult: (/** @type {(exec: Execution, result: Result) => void} */ hear) =>
      listenLightly(root, 'tools/result', hear),
  }
}

/**
 * @param {Context} ctx
 * @param {Dispose} undo
 */
export function onUnload(ctx, undo) {
  ctx.effect(() => undo)
}

/**
 * A profile may have no commands, or get them later.
 * @param {Context} ctx
 * @param {(commands: Commands) => void} use
 */
export function withCommands(ctx, use) {
  ctx.inject(['commands'], (scope) => use(scope.commands))
}
