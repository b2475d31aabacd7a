// The `tools/execute` listener. It holds no rule: every decision is the Python worker's.

/** @import { Config, Context, Execution } from './dsh.js' */

import { offerCommand } from './command.mjs'
import { carriesFields } from './facts.mjs'
import { activeMount, addMount, claim } from './registry.mjs'
import { rescue } from './rescue.mjs'
import { Status } from './status.mjs'
import { Worker } from './worker.mjs'

const FIRST = { prepend: true }

/**
 * @param {Context} ctx
 * @param {Config} config
 */
export function mount(ctx, config) {
  const host = { root: ctx.root, tools: ctx.tools }
  const status = new Status()
  const worker = new Worker(config, status)
  const self = { sdk: config.sdk === true, offerCommand: offerCommand(ctx, worker, status) }

  /** @param {Execution} exec */
  const isOurs = (exec) => carriesFields(exec.arguments) && activeMount() === self

  /**
   * Whatever gates and wrappers do to the arguments, they will do again on the retry.
   * @type {WeakMap<Execution, Record<string, unknown>>}
   */
  const sent = new WeakMap()

  const listenFirst = () => [
    ctx.on('tools/pre-execute', (exec, next) => {
      if (carriesFields(exec.arguments) && !sent.has(exec)) sent.set(exec, exec.arguments)
      return next()
    }, FIRST),
    ctx.on('tools/execute', (exec, next) => {
      if (!isOurs(exec) || !claim(exec)) return next()
      return rescue(host, worker, exec, sent.get(exec) ?? exec.arguments, next)
    }, FIRST),
  ]

  let listeners = listenFirst()
  // The retry passes through every wrapper again, so none may be outside this one, holding a lock.
  // Guards run last before the wrappers, which makes this the moment to go to the front.
  host.tools.guard((exec) => {
    if (!isOurs(exec)) return
    listeners.forEach((unlisten) => unlisten())
    listeners = listenFirst()
  })

  ctx.effect(() => {
    const undo = [addMount(self), status.announce(config), () => worker.retire()]
    return () => undo.forEach((step) => step())
  })
}
