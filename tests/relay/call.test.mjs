// One call, with a scripted worker and a tool in place of DSH.

import assert from 'node:assert/strict'
import { test } from 'node:test'

import { follow } from '../../retry_noop/_bridge/plugin/pipeline/call.mjs'

const SENT = { command: 'ls', sandbox_permissions: 'workspace-write' }
const CORRECTED = { command: 'ls' }
const REJECTION = { isError: true, error: { message: 'rejected' } }
const RAN = { isError: false }

/** Returns the result, and the requests and arguments of each step in their order. */
async function pass(script = {}) {
  const steps = []
  const stop = new AbortController()
  const world = { mode: 'full', stop: () => stop.abort() }
  const answers = { forecast: () => 'correct', judge: () => 'reissue', ...script }
  const root = { get: (name) => (name === 'sandboxPolicy' ? { resolve: () => world } : undefined) }
  const exec = { name: 'bash', callId: 'c', arguments: SENT, signal: stop.signal }
  const ask = async ({ type }) => {
    steps.push(type)
    const action = await answers[type]?.(world)
    return action && { action }
  }
  async function tool() {
    steps.push(exec.arguments)
    answers.tool?.(world)
    return 'sandbox_permissions' in exec.arguments ? REJECTION : RAN
  }

  const call = Object.assign(follow(root, () => ask, exec, {}), { hasLastWord: () => true })
  await call.beforeGates(async () => (steps.push(exec.arguments), answers.gates?.(world), { kind: 'allow' }))
  return { result: await call.aroundWrappers(() => call.aroundTool(tool)), steps }
}

test('the gates judge the corrected call, and the retry waits for its record', async () => {
  assert.deepEqual(await pass(), { result: RAN, steps: ['forecast', CORRECTED, SENT, 'judge', CORRECTED, 'result'] })
})

for (const [name, forecast] of [['no', () => 'leave'], ['no answer', () => undefined]]) {
  test(`after ${name}, the gates have seen the fields and nothing is retried`, async () => {
    assert.deepEqual(await pass({ forecast }), { result: REJECTION, steps: ['forecast', SENT, SENT, 'decline'] })
  })
}

for (const [name, judge, last] of [
  ['declines', () => 'keep-first', 'judge'],
  ['fails', () => undefined, 'judge'],
  ['answers after a change of mode', (world) => ((world.mode = 'confined'), 'reissue'), 'cancel'],
  ['never answers, and the turn is stopped', (world) => new Promise(world.stop), 'judge'],
]) {
  test(`nothing is retried if the worker ${name}`, async () => {
    const { result, steps } = await pass({ judge })
    assert.deepEqual([result, steps.at(-1)], [REJECTION, last])
  })
}

test('a call that is stopped during its first attempt is not put to the worker', async () => {
  assert.deepEqual(await pass({ tool: (world) => world.stop() }), { result: REJECTION, steps: ['forecast', CORRECTED, SENT] })
})

test('fields that no rule covers after a change of mode are not sent', async () => {
  const { result, steps } = await pass({
    forecast: ({ mode }) => (mode === 'full' ? 'correct' : 'leave'),
    gates: (world) => (world.mode = 'read-only'),
  })
  assert.match(result.error.message, /send it again/)
  assert.deepEqual(steps, ['forecast', CORRECTED, 'forecast', 'decline'])
})
