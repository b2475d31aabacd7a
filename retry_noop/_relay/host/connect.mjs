// All that the relay asks of Cordis and of DSH's services. Nothing outside this folder holds a context.

/** @import { Commands, Context, Dispose, Execution, Result, Session } from './dsh.js' */
/** @import { Faults } from '../status/faults.mjs' */
/** @import { Hearers } from './line.mjs' */
/** @typedef {ReturnType<typeof hostAt>} Host */

import { attempt } from '../attempt.mjs'
import { threwIn, watchForUnheard } from './checks.mjs'
import { atEnd, hearLast, listenLightly, listenersInLine } from './line.mjs'
import { rehearse } from './rehearsal.mjs'
import { servicesOf } from './services.mjs'

/**
 * @param {Context} ctx
 * @param {Faults} faults
 * @returns nothing if the rehearsal fails
 */
export function connect(ctx, faults) {
  const root = rootOf(ctx)
  if (!root) {
    faults.standAside('the root context is out of reach')
    return undefined
  }
  const host = hostAt(root, faults)
  return host.passesRehearsal() ? host : undefined
}

/** @param {Context} ctx */
function rootOf(ctx) {
  return attempt(() => ctx[Symbol.for('cordis.root')]) ?? attempt(() => ctx.root)
}

/**
 * @param {Context} root
 * @param {Faults} faults
 */
function hostAt(root, faults) {
  const standAside = faults.standAside.bind(faults)

  /** @param {unknown} error */
  function onError(error) {
    standAside(threwIn('following a call', error))
  }

  const services = servicesOf(root, standAside)
  return {
    faults,
    onError,
    atEnd: atEnd.bind(undefined, root),
    gatesInLine: listenersInLine.bind(undefined, root, 'tools/pre-execute'),
    ...services,
    ...watchForUnheard(new WeakSet(services.agents()), standAside),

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

    /** @param {(session: Session) => void} hear called as each turn of any session begins */
    onTurn(hear) {
      return listenLightly(root, 'session/event', (session, event) => {
        if (event?.type === 'turn/start') hear(session)
      })
    },
  }
}

/**
 * Whether DSH is shutting down, or unloading this plugin. Cordis then takes no more effects.
 * @param {Context} ctx
 */
export function isShuttingDown(ctx) {
  try {
    for (const context of [ctx, rootOf(ctx)]) {
      const dispose = context?.effect(() => () => {})
      dispose?.()
    }
    return false
  } catch (error) {
    return /** @type {{ code?: unknown }} */ (error)?.code === 'INACTIVE_EFFECT'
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
