// The worker's process, with a shell script in place of Python.

import assert from 'node:assert/strict'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'

import { Launcher } from '../../retry_noop/_relay/worker/launch.mjs'
import { Worker } from '../../retry_noop/_relay/worker/worker.mjs'

function workerThat(t, script) {
  const folder = mkdtempSync(join(tmpdir(), 'retry-noop-'))
  const python = join(folder, 'python')
  writeFileSync(python, `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  writeFileSync(join(folder, '__main__.py'), '')
  const faults = []
  const recoveries = []
  const noSandbox = () => Promise.reject(new Error('none'))
  const trail = join(folder, 'trail')
  const launcher = new Launcher({ python, worker: folder }, trail, noSandbox, () => {})
  const worker = new Worker(launcher, {
    report: (code, _cause, remedy) => faults.push(remedy ?? code),
    workerWorks: () => recoveries.push('worker'),
    trailWorks: () => recoveries.push('trail'),
  })
  t.after(() => {
    worker.stop()
    rmSync(folder, { recursive: true })
  })
  return { faults, recoveries, worker, forecast: () => worker.converse()({ type: 'forecast' }) }
}

test('replies find their requests, in any order and in any pieces', async (t) => {
  const { forecast, faults } = workerThat(
    t,
    `read a; read b
    printf '{"id":2,"action":"leave"}\\n{"id":1,'; sleep 0.1; printf '"action":"correct"}\\n'; read c`,
  )
  const replies = await Promise.all([forecast(), forecast()])
  assert.deepEqual([replies.map((reply) => reply.action), faults], [['correct', 'leave'], []])
})

for (const [name, script, code] of [
  ['exits', 'exit 3', 'worker-exited'],
  ['prints a banner', 'echo hello; read a; read b', 'worker-garbled'],
  [
    'answers a request that was never sent',
    `read a; echo '{"id":2,"action":"reissue"}'; read b`,
    'worker-garbled',
  ],
  ['prints JSON that is no reply', 'echo null; read a; read b', 'worker-garbled'],
  ['never ends its line', 'head -c 100000 /dev/zero; read a; read b', 'worker-garbled'],
]) {
  test(`a worker that ${name} gives no answer and one fault`, async (t) => {
    const { forecast, faults } = workerThat(t, script)
    assert.deepEqual([await forecast(), faults], [undefined, [code]])
  })
}

test('a reply whose values are no text ends neither DSH nor the conversation', async (t) => {
  const { forecast } = workerThat(
    t,
    `read a; echo '{"id":1,"action":"leave","fault":{"why":{"toString":1}}}'; read b`,
  )
  assert.equal((await forecast()).action, 'leave')
})

for (const [named, noted] of [
  ['trail-disk', 'trail-disk'],
  ['worker-python-gone', 'trail-unwritable'],
  ['toString', 'trail-unwritable'],
]) {
  test(`a worker that names the remedy ${named} gets that of ${noted}`, async (t) => {
    const { forecast, faults } = workerThat(
      t,
      `read a; echo '{"id":1,"action":"leave","fault":{"why":"","remedy":"${named}"}}'; read b`,
    )
    await forecast()
    assert.deepEqual(faults, [noted])
  })
}

test('a silent worker is given up after 8 s', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] })
  const { forecast, faults } = workerThat(t, 'read a; read b')
  const reply = forecast()
  await sleep(10)
  t.mock.timers.tick(7000)
  assert.deepEqual(faults, [])
  t.mock.timers.tick(1000)
  assert.deepEqual([await reply, faults], [undefined, ['worker-hung']])
})

test('a worker that keeps failing is not started for every call', async (t) => {
  const { forecast, faults } = workerThat(t, 'exit 1')
  for (let call = 0; call < 10; call += 1) await forecast()
  assert.equal(faults.length, 3)
})

test('a stopped worker is not started again', async (t) => {
  const { forecast, faults, worker } = workerThat(t, 'exit 1')
  worker.stop()
  assert.deepEqual([await forecast(), faults], [undefined, []])
})

test('an idle worker that dies is no fault, and the next call starts another', async (t) => {
  const { forecast, faults } = workerThat(
    t,
    `read a; id=$(echo "$a" | tr -dc 0-9); echo '{"id":'$id',"action":"leave"}'`,
  )
  assert.equal((await forecast()).action, 'leave')
  await sleep(500)
  assert.deepEqual([(await forecast())?.action, faults], ['leave', []])
})

test('only an answer that follows a check of the trail ends its fault', async (t) => {
  const { forecast, faults, recoveries } = workerThat(
    t,
    `read a; echo '{"id":1,"action":"leave","fault":{"why":"full"}}'
    read b; echo '{"id":2,"action":"leave"}'
    read c; echo '{"id":3,"action":"show"}'; read d`,
  )
  await forecast()
  await forecast()
  assert.deepEqual([faults, recoveries], [['trail-unwritable'], []])
  // The relay asks again by itself.
  for (let waits = 0; waits < 500 && recoveries.length === 0; waits += 1) await sleep(20)
  assert.deepEqual([faults, recoveries], [['trail-unwritable'], ['trail']])
})
