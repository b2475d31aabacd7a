import assert from 'node:assert/strict'
import { test } from 'node:test'

import { watchForUnheard } from '../../retry_noop/_relay/host/checks.mjs'
import { REJECTION, failure } from './pipeline.mjs'

/** Whether these results, of calls that were never announced, count as a change of the host. */
function isAlarmed(olderAgents, calls) {
  const changes = []
  const watch = watchForUnheard(new WeakSet(olderAgents), (change) => changes.push(change))
  for (const [agent, result = REJECTION] of calls) watch.checkUnheard({ agent }, result, true)
  return changes.length > 0
}

test('each agent may have had ten calls under way at the mount', () => {
  const agents = Array.from({ length: 11 }, () => ({}))
  const tenEach = agents.flatMap((agent) => Array(10).fill([agent]))
  assert.equal(isAlarmed(agents, tenEach), false)
  assert.equal(isAlarmed(agents, [...tenEach, [agents[0]]]), true)
})

test('a newer agent can have had none, and a call with no agent proves nothing', () => {
  assert.deepEqual([isAlarmed([], [[{}]]), isAlarmed([], [[undefined]])], [true, false])
})

test('a call that DSH ends before the gates is never announced', () => {
  const early = ['tool call aborted before dispatch', 'unknown tool "justification"', 'not JSON']
  assert.equal(
    isAlarmed(
      [],
      early.map((message) => [{}, failure(message)]),
    ),
    false,
  )
})
