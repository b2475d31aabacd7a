import assert from 'node:assert/strict'
import { test } from 'node:test'

import { escalatesUnseen } from '../../retry_noop/_bridge/plugin/pipeline/approval.mjs'
import { running } from '../../retry_noop/_bridge/plugin/pipeline/fields.mjs'

const agent = {}
const exec = { agent, name: 'bash', callId: 'c' }
const plan = { fields: { sandbox_permissions: 'confined' }, mode: 'confined' }
const escalation = { agent, toolName: 'bash', callId: 'c', reason: 'escalate sandbox to confined: why' }
const question = { ...escalation, reason: 'Overwrite?' }

for (const [name, isCancelled, request, change, mode = 'confined'] of [
  ['its escalation', true, escalation],
  ['its escalation with no call id', true, { ...escalation, callId: undefined }],
  ['a question of its own', false, question],
  ['any question once the mode has changed', true, question, {}, 'read-only'],
  ['any question if the fields ask for more', true, question, { widens: true }],
  ["another call's escalation", false, { ...escalation, callId: 'd' }],
  ["another agent's escalation", false, { ...escalation, agent: {} }],
]) {
  test(`during a first attempt, ${name} is ${isCancelled ? 'cancelled' : 'left alone'}`, () => {
    assert.equal(escalatesUnseen(request, exec, { ...plan, ...change }, mode), isCancelled)
  })
}

test('of two calls with one id, only the one that asks counts', () => {
  const askedBy = (asker) => running.run(asker, () => escalatesUnseen(escalation, exec, plan, 'confined'))
  assert.deepEqual([askedBy(exec), askedBy({ ...exec })], [true, false])
})
