// The trial of a sandbox, with a shell script in place of its program.

import assert from 'node:assert/strict'
import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { confined } from '../../retry_noop/_relay/worker/sandbox.mjs'
import { canConfine } from '../../retry_noop/_relay/worker/trial.mjs'

for (const [habit, script, verdict] of [
  ['runs the command', 'exec "$@"', true],
  ['fails', 'exit 1', false],
  ['runs nothing', 'exit 0', false],
  ['greets on the output', 'echo Welcome; exec "$@"', false],
  ['cannot fork', 'echo Cannot fork >&2; exit 2', 'no answer'],
  ['names a shortage in lower case', 'echo enospc >&2; exit 1', 'no answer'],
  ['is killed', 'kill -9 $$', 'no answer'],
  ['is killed with its group', 'kill -9 0', 'no answer'],
  ['gets a real-time signal', 'kill -40 $$', 'no answer'],
  ['gets one with its group', 'kill -40 0', 'no answer'],
]) {
  test(`a sandbox that ${habit}: ${verdict}`, async (t) => {
    const home = mkdtempSync(join(tmpdir(), 'retry-noop-'))
    t.after(() => rmSync(home, { recursive: true }))
    const runner = ['/bin/sh', '-c', script, 'runner']
    const confine = async (argv) => ({ argv: [...runner, ...argv], enforcement: 'full' })
    const shell = (args, folder) =>
      confined(confine, { program: '/bin/sh', args, options: {} }, folder)
    const found = await canConfine(shell, [], join(home, 'retry-noop')).catch(() => 'no answer')
    assert.deepEqual([found, readdirSync(home)], [verdict, []])
  })
}
