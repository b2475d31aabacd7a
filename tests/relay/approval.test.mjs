import assert from 'node:assert/strict'
import { test } from 'node:test'

import { mustCancel, withholdingEscalation } from '../../retry_noop/_relay/pipeline/approval.mjs'
import { runningCall } from '../../retry_noop/_relay/host/arguments.mjs'

const agent = {}
const exec = { agent, name: 'bash', callId: 'c' }
const plan = { fields: { sandbox_permissions: 'confined' }, mode: 'confined' }
const escalation = {
  agent,
  toolName: 'bash',
  callId: 'c',
  reason: 'escalate sandbox to confined: why',
}
const question = { ...escalation, reason: 'Overwrite?' }

/** Whether the request is cancelled, and whether the attempt learns of that. */
async function askedDuring(given, mode, ask) {
  const host = { modeOf: () => mode }
  const ended = await withholdingEscalation(host, exec, given, async () => ask())
  return [ended.firstAttempt, ended.wasEscalationCancelled]
}

for (const [name, isCancelled, request, change, mode = 'confined'] of [
  ['its escalation', true, escalation],
  ['its escalation with no call id', true, { ...escalation, callId: undefined }],
  ['a question of its own', false, question],
  ['any question once the mode has changed', true, question, {}, 'read-only'],
  ['any question if the fields ask for more', true, question, { asksForMore: true }],
  ["another call's escalation", false, { ...escalation, callId: 'd' }],
  ["another agent's escalation", false, { ...escalation, agent: {} }],
]) {
  test(`during a first attempt, ${name} is ${isCancelled ? 'cancelled' : 'left alone'}`, async () => {
    assert.deepEqual(await askedDuring({ ...plan, ...change }, mode, () => mustCancel(request)), [
      isCancelled,
      isCancelled,
    ])
    assert.equal(mustCancel(request), false)
  })
}

test('of two calls with one id, only the one that asks counts', async () => {
  const askedBy = (asker) =>
    askedDuring(plan, 'confined', () => runningCall.run(asker, mustCancel, escalation))
  assert.deepEqual([(await askedBy(exec))[0], (await askedBy({ ...exec }))[0]], [true, false])
})
