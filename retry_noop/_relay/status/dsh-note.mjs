// Which DSH last loaded the relay, for `doctor`. That command runs what this note names, so the
// note lies beside the trail, where the worker cannot write.

/** @import { Program } from '../host/program.mjs' */

import { dirname, join } from 'node:path'

import contract from '../contract.json' with { type: 'json' }
import { readJson, writeJson } from './files.mjs'

/**
 * The keys are those of `DshNote` in home_notes.py.
 * @param {string} trail
 * @param {Program} program
 * @param {boolean} [isWorkerConfined] until the worker is first needed, the last answer stands
 */
export function noteDsh(trail, program, isWorkerConfined) {
  const command = program.isCommandLine ? program.command : []
  const file = join(dirname(trail), contract.dshNote)
  isWorkerConfined ??= readJson(file)?.is_worker_confined
  writeJson(file, { trail, command, is_worker_confined: isWorkerConfined })
}
