// All that the relay asks of Cordis and of DSH's services. Nothing outside this folder holds a context.

/** @import { Arguments, Commands, Context, Dispose, Execution, Result } from './dsh.js' */
/** @import { Hearers } from './line.mjs' */
/** @typedef {ReturnType<typeof hostAt>} Host */

import { attempt } from '../attempt.mjs'
import { threwIn, watchForUnheard } from './checks.mjs'
import { atEnd, hearLast, listenLightly, listenersInLine } from './line.mjs'
import { rehearse } from './rehearsal.mjs'
import {
  agentsAtWork,
  describeRequest,
  isUnderAutoReview,
  modeOf,
  offersFields,
} from './services.mjs'

/**
 * @param {Context} ctx
 * @param {(change: string) => void} standAside
 * @returns nothing if the rehearsal fails
 */
export function connect(ctx, standAside) {
  const root = attempt(() => ctx[Symbol.for('cordis.root')]) ?? attempt(() => ctx.root)
  if (!root) {
    standAside('the root context is out of reach')
    return undefined
  }
  const host = hostAt(root, standAside)
  return host.passesRehearsal() ? host : undefined
}

/**
 * @param {Context} root
 * @param {(change: string) => void} standAside
 */
function hostAt(root, standAside) {
  /** @param {unknown} error */
  function onError(error) {
    standAside(threwIn('following a call', error))
  }

  return {
    standAside,
    onError,
    atEnd: atEnd.bind(undefined, root),
    gatesInLine: listenersInLine.bind(undefined, root, 'tools/pre-execute'),
    offersFields: offersFields.bind(undefined, root),
    isUnderAutoReview: isUnderAutoReview.bind(undefined, root),
    ...watchForUnheard(agentsAtWork(root), standAside),

    passesRehearsal() {
      const change = rehearse(root)
      if (change) standAside(change)
      return !change
    },

    /** @param {Hearers} hearers */
    hearLast(hearers) {
      return hearLast(root, hearers, onError)
    },

    /**
     * By the public way, which lasts when the internal ones go. DSH contains a throw from here.
     * @param {(exec: Execution, result: Result) => void} hear
     */
    onResult(hear) {
      return listenLightly(root, 'tools/result', hear)
    },

    /** @param {Execution} exec */
    modeOf(exec) {
      return modeOf(root, exec, standAside)
    },

    /**
     * @param {Execution} exec
     * @param {Arguments} fields
     */
    describeRequest(exec, fields) {
      return describeRequest(root, exec, fields, standAside)
    },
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
