// Puts the three parts together. The entry module of any release may call this one.

/** @import { Config, Context, Execution } from './dsh.js' */

import { joinPipeline } from './pipeline/join.mjs'
import { activeMount, addMount, claim } from './registry.mjs'
import { offerCommand } from './status/command.mjs'
import { Faults } from './status/faults.mjs'
import { trailFolder } from './status/files.mjs'
import { announce } from './status/presence.mjs'
import { Worker } from './worker/worker.mjs'

/**
 * @param {Context} ctx
 * @param {Config} config
 */
export function mount(ctx, config) {
  const trail = trailFolder()
  const faults = new Faults(trail)
  const worker = new Worker(config, trail, faults)
  const self = { sdk: config.sdk === true, offerCommand: offerCommand(ctx, worker, faults) }
  const isOurs = (/** @type {Execution} */ exec) => activeMount() === self && claim(exec)

  ctx.effect(() => {
    // On the root, so that calls in flight outlive an unload.
    const leave = joinPipeline(ctx.root, () => worker.converse(), isOurs)
    const undo = [addMount(self), announce(trail, config), () => leave(() => worker.stop())]
    return () => undo.forEach((step) => step())
  })
}
