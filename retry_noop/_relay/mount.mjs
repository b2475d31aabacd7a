// Puts the parts together. The entry module of any release may call this one.

/** @import { Host } from './host/connect.mjs' */
/** @import { Config, Confine, Context, Execution, Session } from './host/dsh.js' */

import { attempt } from './attempt.mjs'
import { threwIn } from './host/checks.mjs'
import { connect, isShuttingDown, onUnload } from './host/connect.mjs'
import { thisProgram } from './host/program.mjs'
import { joinPipeline } from './pipeline/join.mjs'
import { activeMount, addMount, claim } from './registry.mjs'
import { offerCommand } from './status/command.mjs'
import { Faults } from './status/faults.mjs'
import { trailFolder } from './status/files.mjs'
import { noteDsh } from './status/dsh-note.mjs'
import { noteLoad } from './status/load.mjs'
import { remedyFor } from './status/remedies.mjs'
import { Launcher } from './worker/launch.mjs'
import { Worker } from './worker/worker.mjs'

/**
 * @param {Context} ctx
 * @param {Config} config
 */
export function mount(ctx, config) {
  // `dsh web --help` loads its plugins, and shuts down before they are mounted.
  if (isShuttingDown(ctx)) return

  const trail = trailFolder()
  const self = { sdk: config.sdk === true, offerCommand: () => {} }
  const program = thisProgram()
  const load = noteLoad(trail, config, program)
  const faults = new Faults({
    note: (all) => load.amend({ faults: all }),
    remedyFor: (code) => remedyFor(code, trail, self.sdk),
    isShuttingDown: () => isShuttingDown(ctx),
  })
  const undo = [addMount(self), load.end]
  /** @type {Host | undefined} */
  let host
  let hasRehearsedAgain = false
  /** @type {Confine} */
  const confine = (argv, policy) =>
    host?.confine(argv, policy) ?? Promise.reject(new Error('no host'))
  const launcher = new Launcher(config, trail, confine, (placement) =>
    noteDsh(trail, program, placement),
  )
  const worker = new Worker(launcher, faults)

  /** @param {Session | undefined} session one that is at work */
  function noteSession(session) {
    launcher.exposure.noteSession(host?.writableFolders(session) ?? [])
    if (activeMount() === self) worker.checkReach()
  }

  /** @param {Session | undefined} session one that is about to need the worker */
  function prepareFor(session) {
    noteSession(session)
    // A plugin that loads after us may change Cordis too.
    if (!hasRehearsedAgain) host?.passesRehearsal()
    hasRehearsedAgain = true
  }

  /** @param {Session} session */
  function hearTurn(session) {
    noteSession(session)
    // A killed DSH cannot note its end, so the note shows the last turn that it covered.
    load.amend({ last_turn: new Date() })
  }

  /** @param {Execution} exec */
  function isOurs(exec) {
    if (activeMount() !== self) return false
    prepareFor(exec.agent?.session)
    return !faults.isLeftAlone(exec.name) && claim(exec)
  }

  try {
    onUnload(ctx, () => undo.forEach(attempt))
    host = connect(ctx, faults)
    if (host) {
      // The host's listeners are on the root, so that calls in flight outlive an unload.
      const leave = joinPipeline(host, () => worker.converse(), isOurs)
      undo.push(() => leave(() => worker.stop()))
      undo.push(host.onTurn(hearTurn))
      worker.checkFiles()
      load.amend({})
      for (const agent of host.agents()) noteSession(agent.session)
    }
  } catch (error) {
    faults.standAside(threwIn('mounting', error))
  }
  noteDsh(trail, program)
  // Rescues do not need the command.
  attempt(() => offerCommand(ctx, self, worker, faults, prepareFor))
}
