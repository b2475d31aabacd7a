// Which DSH last loaded the relay, for `doctor`. That command runs what this note names, so the
// note lies beside the trail, where the worker cannot write.

/** @import { Program } from '../host/program.mjs' */
/** @import { Placement } from '../worker/launch.mjs' */

import { dirname, join } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { readJson, writeJson } from './files.mjs'

/**
 * The keys are those of `DshNote` in home_notes.py.
 * @param {string} trail
 * @param {Program} program
 * @param {Placement} [placement] until the sandbox is tried, that of an earlier load stands
 */
export function noteDsh(trail, program, placement) {
  const file = join(dirname(trail), contract.dshNote)
  const earlier = readJson(file)
  writeJson(file, {
    trail,
    command: program.isCommandLine ? program.command : [],
    is_worker_confined: placement?.isConfined ?? earlier?.is_worker_confined,
    has_worker_run: placement?.hasRun ?? earlier?.has_worker_run,
  })
}
