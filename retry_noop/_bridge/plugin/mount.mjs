// The `tools/execute` listener. It holds no rule: every decision is the Python worker's.

/** @import { Config, Context, Execution, Result } from './dsh.js' */

import { offerCommand } from './command.mjs'
import { carriesFields } from './facts.mjs'
import { activeMount, addMount, claim } from './registry.mjs'
import { rescue } from './rescue.mjs'
import { Status } from './status.mjs'
import { Worker } from './worker.mjs'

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
   * @param {Execution} exec
   * @param {() => Promise<Result>} next
   */
  const listener = (exec, next) => (isOurs(exec) && claim(exec) ? rescue(host, worker, exec, next) : next())

  let unlisten = ctx.on('tools/execute', listener)
  // The retry passes through every wrapper again, so none may be outside this one, holding a lock.
  // Guards run last before the wrappers, which makes this the moment to go to the front.
  host.tools.guard((exec) => {
    if (!isOurs(exec)) return
    unlisten()
    unlisten = ctx.on('tools/execute', listener, { prepend: true })
  })

  ctx.effect(() => {
    const undo = [addMount(self), status.announce(config), () => worker.retire()]
    return () => undo.forEach((step) => step())
  })
}
