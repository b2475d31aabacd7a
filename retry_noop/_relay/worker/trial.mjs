// Finds out whether DSH's sandbox suits the worker. A shell takes the worker's place, and does what
// the worker will: it reads a request, changes a file, and answers while it goes on running.
//
// A no lets the worker run unconfined, so it rests on nothing that a model or the worker can change.
// Whatever they could have caused is no answer, and is thrown.

/** @import { Command } from './launch.mjs' */
/** @typedef {(shellArguments: string[], folder: string) => Promise<Command>} ConfinedShell */

import { randomUUID } from 'node:crypto'
import { closeSync, ftruncateSync, mkdtempSync, openSync } from 'node:fs'
import { realpathSync, rmSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }
import { madeTrail } from './bound-trail.mjs'
import { Pipe } from './pipe.mjs'
import { needingTheTrail } from './refusal.mjs'

const LIKE_THE_WORKER = `read -r request && : >"$0" && echo '{"id":0}' && read -r end`

// A model can keep the machine busy, kill a process, or use something up.
const NO_ANSWER = [
  /did not answer/,
  /ended \((SIG|exit code (0|129|1[3-9]\d)\))/,
  /EAGAIN|ENOMEM|ENOSPC|EDQUOT|E[MN]FILE/i,
  /temporarily|allocate|no space|out of (space|memory)|quota exceeded|too many|cannot fork/i,
]

/**
 * @param {ConfinedShell} shell
 * @param {string[]} paths the worker's Python and its copy
 * @param {string} trail
 */
export async function canConfine(shell, paths, trail) {
  if (process.platform === 'win32' || paths.some(isHidden)) return false

  const beside = attempt(() => realpathSync(mkdtempSync(`${trail}-trial-`)))
  if (!beside) return tryInTheTrail(shell, trail)
  const remove = () => rmSync(beside, { recursive: true })
  return tidyingUp(remove, () => writesArrive(shell, beside))
}

/**
 * bubblewrap gives a command new, empty ones of these folders. The path counts as it is written,
 * since a model may change a link. TMPDIR has no say, since a model's .env may set it.
 * @param {string} path
 */
function isHidden(path) {
  const real = contract.hiddenFolders.map((name) => attempt(() => realpathSync(name)) ?? name)
  return [...contract.hiddenFolders, ...real].some((folder) => path.startsWith(`${folder}/`))
}

/**
 * For a home that takes no new entry. A changed worker can spoil a trial in the trail, so a failure
 * there is a no only if the shell cannot answer elsewhere either, as where there is no sandbox.
 * @param {ConfinedShell} shell
 * @param {string} trail
 */
async function tryInTheTrail(shell, trail) {
  const realTrail = needingTheTrail(() => madeTrail(trail))
  if (await writesArrive(shell, realTrail)) return true
  const home = realpathSync(dirname(trail))
  if (!(await answers(shell, home, '/dev/null'))) return false
  throw new Error(`DSH's sandbox loses a write to the trail, and ${home} takes no new folder`)
}

/**
 * @param {ConfinedShell} shell
 * @param {string} folder
 */
function writesArrive(shell, folder) {
  const file = join(folder, `trial-${randomUUID()}`)
  return tidyingUp(
    () => rmSync(file),
    () => {
      needingTheTrail(() => makeFileToEmpty(file))
      return answers(shell, folder, file, () => statSync(file).size === 0)
    },
  )
}

/** @param {string} file It is one byte long, but takes no room, so that a full disk has it too. */
function makeFileToEmpty(file) {
  const descriptor = openSync(file, 'wx', 0o600)
  try {
    ftruncateSync(descriptor, 1)
  } finally {
    closeSync(descriptor)
  }
}

/**
 * @param {ConfinedShell} shell
 * @param {string} folder its workspace
 * @param {string} file for it to empty
 * @param {() => boolean} [isDone] asked before the shell ends, since a record cannot wait for that
 */
async function answers(shell, folder, file, isDone = () => true) {
  const command = await shell(['-c', LIKE_THE_WORKER, file], folder).catch((error) =>
    throwIfNoAnswer(`${error?.message}`, `${error?.code}`),
  )
  if (!command) return false

  let failure = { cause: '', stderr: '' }
  const pipe = new Pipe("DSH's sandbox", command, (_code, cause, stderr) => {
    failure = { cause, stderr }
  })
  try {
    if (await pipe.send(0, { type: 'report' })) return isDone()
    throwIfNoAnswer(failure.cause, failure.stderr)
    return false
  } finally {
    pipe.end()
  }
}

/**
 * @param {string} cause
 * @param {string} details
 */
function throwIfNoAnswer(cause, details) {
  if (NO_ANSWER.some((sign) => sign.test(`${cause} ${details}`))) throw new Error(cause)
}

/**
 * @param {() => void} tidyUp is also called if DSH exits first
 * @param {() => Promise<boolean>} step
 */
async function tidyingUp(tidyUp, step) {
  const quietly = () => attempt(tidyUp)
  process.on('exit', quietly)
  try {
    return await step()
  } finally {
    process.off('exit', quietly)
    quietly()
  }
}
