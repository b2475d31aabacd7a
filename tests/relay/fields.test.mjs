import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as tick } from 'node:timers/promises'

import { replaceArguments, runWithArguments } from '../../retry_noop/_relay/host/arguments.mjs'
import {
  carriesFields,
  mayAskForMoreThan,
  split,
} from '../../retry_noop/_relay/pipeline/fields.mjs'

test('either field counts, whatever its value, and only on an object', () => {
  const given = [
    { justification: null },
    { sandbox_permissions: '' },
    { other: 1 },
    null,
    'justification',
    [],
  ]
  assert.deepEqual(given.map(carriesFields), [true, true, false, false, false, false])
})

test('a split keeps every other argument, even one named __proto__', () => {
  const { fields, corrected } = split(JSON.parse('{"__proto__": 1, "justification": null, "a": 2}'))
  assert.deepEqual(
    [JSON.stringify(corrected), fields],
    ['{"__proto__":1,"a":2}', { justification: null }],
  )
  assert.ok(Object.isFrozen(corrected))
})

test('an unknown mode may be wider than any but full access, unless it means none', () => {
  const modes = ['read-only', 'workspace-write', undefined, 'danger-full-access']
  const isWider = (word) =>
    modes.map((mode) => mayAskForMoreThan({ sandbox_permissions: word }, mode))
  assert.deepEqual(isWider('require_escalated'), [true, true, true, false])
  for (const none of [' None ', '', 'USE_DEFAULT', null]) assert.ok(!isWider(none).includes(true))
})

test('an assignment that is refused or ignored is noticed', () => {
  const ignores = Object.defineProperty({}, 'arguments', { get: () => ({}), set() {} })
  assert.deepEqual(
    [{}, Object.freeze({}), ignores].map((exec) => replaceArguments(exec, {})),
    [true, false, false],
  )
})

test('the borrower alone finds what is lent, however late it looks', async () => {
  const exec = { arguments: 'own' }
  const found = runWithArguments(exec, 'lent', () => tick().then(() => exec.arguments))
  assert.equal(exec.arguments, 'own')
  assert.deepEqual(await found, { result: 'lent', wasRead: true })
})

test('afterwards the property is plain again, and keeps a change made meanwhile', async () => {
  const exec = { arguments: 'own' }
  const failing = runWithArguments(exec, 'lent', () => Promise.reject('broke'))
  exec.arguments = 'changed'
  assert.deepEqual(await failing, { threw: { error: 'broke' }, wasRead: false })
  assert.equal(Object.getOwnPropertyDescriptor(exec, 'arguments').value, 'changed')
})

test('nothing runs if nothing can be lent', async () => {
  assert.equal(await runWithArguments(Object.freeze({ arguments: {} }), {}, assert.fail), undefined)
})

test('what the borrower assigns is what it finds next, and nobody else does', async () => {
  const exec = { arguments: 'own' }
  const { result } = await runWithArguments(exec, 'lent', () => {
    exec.arguments = 'rewritten'
    return exec.arguments
  })
  assert.deepEqual([result, exec.arguments], ['rewritten', 'own'])
})
