import assert from 'node:assert/strict'
import { test } from 'node:test'

import { activeMount, addMount, claim } from '../../retry_noop/_relay/registry.mjs'

test("a program's own mount wins over the home's, and among equals the latest", () => {
  const mounts = [false, true, false].map((sdk) => ({ sdk, offerCommand() {} }))
  const removers = mounts.map(addMount)
  for (const number of [1, 2, 0]) {
    assert.equal(activeMount(), mounts[number])
    removers[number]()
  }
  assert.equal(activeMount(), undefined)
})

test('a call is claimed once, even by another copy of the modules', async () => {
  const copy = await import('../../retry_noop/_relay/registry.mjs?copy')
  const exec = {}
  assert.deepEqual([claim(exec), copy.claim(exec), copy.claim({})], [true, false, true])
})
