import assert from 'node:assert/strict'
import { test } from 'node:test'

import { errorOf, factsOf } from '../../retry_noop/_relay/pipeline/facts.mjs'

const exec = { name: 'bash', callId: 'c', arguments: { command: 'secret' } }
const sent = (fields) =>
  JSON.parse(JSON.stringify({ ...factsOf(exec, { fields }), time: undefined }))

test('neither the call nor its reason crosses the pipe', () => {
  assert.deepEqual(
    sent({ command: 'secret', justification: 'secret', sandbox_permissions: ['secret'] }),
    {
      tool: 'bash',
      call_id: 'c',
      session_id: null,
      session_mode: null,
      fields: { justification: 'given', sandbox_permissions: {} },
    },
  )
})

test('a field keeps its kind', () => {
  const kinds = [{}, { justification: null }, { justification: ' \n' }].map(
    (fields) => sent(fields).fields,
  )
  assert.deepEqual(kinds, [{}, { justification: null }, { justification: '' }])
})

test('a long text is cut, marked as cut, and well formed', () => {
  const message = `${'x'.repeat(1999)}🙂 and more`
  assert.equal(errorOf({ isError: true, error: { message } }), `${'x'.repeat(1999)}\ufffd…`)
})

test('only a success has no error', () => {
  assert.deepEqual([{ isError: false }, { isError: true }, undefined].map(errorOf), [null, '', ''])
})
