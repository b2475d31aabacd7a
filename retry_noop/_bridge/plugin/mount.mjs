// Puts the parts together. The entry module of any release may call this one.

/** @import { Host } from './host/connect.mjs' */
/** @import { Config, Context, Execution } from './host/dsh.js' */

import { attempt } from './attempt.mjs'
import { threwIn } from './host/checks.mjs'
import { connect, onUnload } from './host/connect.mjs'
import { joinPipeline } from './pipeline/join.mjs'
import { activeMount, addMount, claim } from './registry.mjs'
import { offerCommand } from './status/command.mjs'
import { Faults } from './status/faults.mjs'
import { trailFolder } from './status/files.mjs'
import { noteLoad } from './status/load.mjs'
import { Worker } from './worker/worker.mjs'

/** @type {(ctx: Context, config: Config) => void} */
export function mount(ctx, config) {
  const trail = trailFolder()
  const load = noteLoad(trail, config)
  const faults = new Faults(trail, load.amend)
  const worker = new Worker(config, trail, faults)
  const self = { sdk: config.sdk === true, offerCommand: () => {} }
  const undo = [addMount(self), load.end]
  /** @type {Host | undefined} */
  let host
  let hasRehearsedAgain = false

  /** A plugin that loads after us may change Cordis too. */
  function rehearseAgain() {
    if (hasRehearsedAgain) return
    hasRehearsedAgain = true
    host?.passesRehearsal()
  }

  /** @param {Execution} exec */
  function isOurs(exec) {
    if (activeMount() !== self) return false
    rehearseAgain()
    return !faults.ofHost && claim(exec)
  }

  try {
    onUnload(ctx, () => undo.forEach(attempt))
    host = connect(ctx, (change) => faults.standAside(change))
    if (host) {
      // The host's listeners are on the root, so that calls in flight outlive an unload.
      const leave = joinPipeline(host, () => worker.converse(), isOurs)
      undo.push(() => leave(() => worker.stop()))
      load.amend({ rehearsal: 'passed' })
    }
  } catch (error) {
    faults.standAside(threwIn('mounting', error))
  }
  // Rescues do not need the command.
  attempt(() => offerCommand(ctx, self, worker, faults, rehearseAgain))
}
