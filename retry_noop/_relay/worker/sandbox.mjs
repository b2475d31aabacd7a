// Puts a command into DSH's own sandbox. Code that a model plants in the worker, or in its Python,
// can then write nowhere but in the folder that it is given, and in the temporary folder.

/** @import { Confine } from '../host/dsh.js' */
/** @import { Command } from './launch.mjs' */

import contract from '../contract.json' with { type: 'json' }

// bubblewrap ends with its parent, and the last records would end with it. So its parent is this
// shell, which outlasts DSH, but not by long: descriptor 3 closes when the relay has gone.
// The shell leads a process group of its own, which is the 0 that it signals.
// Without the parentheses, macOS's shell would turn into `sleep`, and never get to `kill`.
// It never exits with 0, which is how Node reports a process that a real-time signal has killed.
const KEEPER = `
trap '' INT TERM
{ read -r gone <&3; (command -p sleep ${contract.patienceSeconds + 2}); kill -KILL 0; } >&- 2>&- &
"$@" 3<&-
code=$?
trap '' HUP
kill -HUP 0
wait
exit $((code == 0 ? 1 : code))`

// A setuid bubblewrap drops this variable, so it is set again inside.
const WITH_LIBRARY_PATH = 'export LD_LIBRARY_PATH="$1"; shift; exec "$@"'

/**
 * @param {Confine} confine
 * @param {Command} command
 * @param {string} folder
 * @returns {Promise<Command>}
 */
export async function confined(confine, { program, args, options }, folder) {
  const libraries = options.env?.LD_LIBRARY_PATH
  const inside = libraries ? ['/bin/sh', '-c', WITH_LIBRARY_PATH, 'in the sandbox', libraries] : []
  const policy = { mode: 'workspace-write', workspaceRoot: folder }
  const { argv, enforcement } = await confine([...inside, program, ...args], policy)
  if (enforcement !== 'full') throw new Error("DSH's sandbox is only partial")
  return {
    program: '/bin/sh',
    args: ['-c', KEEPER, 'retry-noop', ...argv],
    options: {
      ...options,
      // The sandbox's program is found on the PATH.
      env: { ...options.env, PATH: process.env.PATH },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
      detached: true,
    },
  }
}
