import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import {
  symlinkSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { mount } from '../../retry_noop/_relay/mount.mjs'
import { Faults } from '../../retry_noop/_relay/status/faults.mjs'
import { overwriteJson, writeJson } from '../../retry_noop/_relay/status/files.mjs'
import { noteLoad } from '../../retry_noop/_relay/status/load.mjs'
import { BUILDS, LATEST, newRoot } from './cordis.mjs'

function scratchTrail(t) {
  process.env.DSH_HOME = mkdtempSync(join(tmpdir(), 'retry-noop-'))
  const trail = join(process.env.DSH_HOME, 'retry-noop')
  t.after(() => rmSync(join(trail, '..'), { recursive: true }))
  mkdirSync(join(trail, 'loads'), { recursive: true })
  const notes = () =>
    readdirSync(join(trail, 'loads')).map((name) =>
      JSON.parse(readFileSync(join(trail, 'loads', name))),
    )
  return { trail, notes }
}

const noteName = (time) => `${time}-1-${randomUUID()}.json`

test('the latest notes of each kind are kept, and a load notes up to when it has pruned', (t) => {
  const { trail, notes } = scratchTrail(t)
  const start = Date.now() - 60_000
  const ended = new Date(start + 1000).toISOString()
  const kinds = {
    killed: { pid: 99999999 },
    'in a container': { pid: process.pid },
    faulty: { faults: [{}], ended },
  }
  for (const [config, note] of Object.entries(kinds)) {
    for (let number = 0; number < 100; number += 1) {
      const file = join(trail, 'loads', noteName(start + number))
      writeFileSync(file, JSON.stringify({ config, ...note }))
    }
  }
  const future = noteName(Date.now() + 5 * 3_600_000)
  writeFileSync(join(trail, 'loads', future), JSON.stringify({ config: 'future', faults: [{}] }))
  writeFileSync(join(trail, 'loads', noteName(start)), '')
  writeFileSync(join(trail, 'loads', '2026-mine.json'), '{"config": "no note"}')

  const load = noteLoad(trail, 'new', {})
  load.amend({})
  load.end()
  const byKind = Object.entries(Object.groupBy(notes(), (note) => note.config))
  assert.deepEqual(Object.fromEntries(byKind.map(([kind, some]) => [kind, some.length])), {
    killed: 19,
    'in a container': 20,
    faulty: 20,
    new: 1,
    'no note': 1,
  })
  assert.equal(notes().find((note) => note.config === 'new').pruned_until, ended)
})

test('a link in place of the folder of notes leads neither a write nor a removal out', (t) => {
  const { trail, notes } = scratchTrail(t)
  const documents = join(trail, '..', 'documents')
  mkdirSync(documents)
  const name = noteName(1)
  writeFileSync(join(documents, name), 'mine')
  rmSync(join(trail, 'loads'), { recursive: true })
  symlinkSync(documents, join(trail, 'loads'))

  const load = noteLoad(trail, 'new', {})
  load.amend({})
  load.end()
  assert.deepEqual([readdirSync(documents), notes().length], [[name], 1])
})

test('nor does a link in place of a note or of its draft', (t) => {
  const { trail } = scratchTrail(t)
  const mine = join(trail, '..', 'mine')
  const note = join(trail, 'note.json')
  writeFileSync(mine, 'mine')
  for (const link of [note, `${note}.${process.pid}.tmp`]) symlinkSync(mine, link)
  overwriteJson(note, {}, 100)
  writeJson(note, {})
  writeJson(note, { is: 'written' })
  const texts = [mine, note].map((file) => readFileSync(file, 'utf8'))
  assert.deepEqual(texts, ['mine', '{"is":"written"}'])
})

test('what is no note neither holds up a load nor keeps it from pruning', (t) => {
  const loads = join(scratchTrail(t).trail, 'loads')
  execFileSync('mkfifo', [join(loads, noteName(1))])
  mkdirSync(join(loads, noteName(2)))
  writeFileSync(join(loads, noteName(3)), '['.repeat(100_000))
  writeFileSync(join(loads, noteName(4)), '{"ended": {"toString": 1}}')
  noteLoad(join(loads, '..'), 'new', {}).end()
  assert.deepEqual(readdirSync(loads).map(parseFloat), [1, 2, 4])
})

/** `open` gives the faults that the note shows as not ended. */
function newFaults(isShuttingDown = () => false) {
  let noted = []
  const note = (all) => {
    noted = structuredClone(all)
  }
  const faults = new Faults({ note, remedyFor: () => 'Mend it.', isShuttingDown })
  const open = () => noted.filter((fault) => !fault.ended).map((fault) => fault.tool ?? fault.code)
  return { faults, open, count: () => noted.length }
}

test("a rescue ends the worker's fault, and only that tool's own", () => {
  const { faults, open } = newFaults()
  faults.report('worker-exited', 'it died')
  faults.reportTool('bash', 'outranked')
  faults.reportTool('write', 'outranked')
  faults.trailWorks()
  assert.deepEqual(open(), ['worker-exited', 'bash', 'write'])
  faults.workerWorks()
  faults.toolWorks('write')
  assert.deepEqual(open(), ['bash'])
})

test('no rescue ends a change of the host, a new wording, or the fault of a tool left alone', () => {
  const { faults, open } = newFaults()
  faults.reportTool('bash', 'outranked')
  faults.reportTool('bash', 'reworded', true)
  faults.reportTool('write', 'it may have run')
  faults.leaveToolAlone('write')
  for (const tool of ['bash', 'write']) faults.toolWorks(tool)
  assert.deepEqual(
    ['bash', 'write'].map((tool) => faults.isLeftAlone(tool)),
    [false, true],
  )
  faults.standAside('this')
  faults.standAside('that')
  faults.workerWorks()
  assert.deepEqual(open(), ['bash', 'write', 'host-changed'])
  assert.deepEqual(
    [faults.isLeftAlone('bash'), faults.inWords(faults.latest)],
    [true, 'this DSH has changed: this [host-changed]. Mend it.'],
  )
})

test('a fault that keeps coming back does not make the note grow without end', () => {
  const { faults, open, count } = newFaults()
  for (let round = 0; round < 12; round += 1) {
    faults.workerWorks()
    faults.report('worker-hung', 'again')
  }
  assert.deepEqual([open(), count()], [['worker-hung'], 10])
})

test('while DSH shuts down, a failed check stops the rescues but is no fault', () => {
  const { faults, count } = newFaults(() => true)
  faults.standAside('this')
  assert.deepEqual([faults.isLeftAlone('bash'), count()], [true, 0])
})

for (const build of BUILDS) {
  test(`on ${build}, a mount that comes too late leaves no note`, async (t) => {
    const { notes } = scratchTrail(t)
    let context
    const fiber = await (
      await newRoot(build)
    ).plugin((ctx) => {
      context = ctx
    })
    await fiber.dispose()
    mount(context, {})
    assert.deepEqual(notes(), [])
  })
}

test('a throw while mounting is a change of the host, which the command shows', async (t) => {
  const { notes } = scratchTrail(t)
  const root = await newRoot(LATEST)
  root.on(
    'internal/listener',
    (event) => void (event === 'tools/result' && assert.fail('refused')),
    { global: true },
  )
  const registered = Promise.withResolvers()
  root.provide('commands', {
    register: (command) => {
      registered.resolve(command)
      return () => {}
    },
  })
  const fiber = await root.plugin((ctx) => mount(ctx, {}))
  const { text } = await (await registered.promise).handler({ agent: { session: { id: 's' } } })
  await fiber.dispose()
  assert.match(
    text,
    /^Not working: this DSH has changed\. Upgrade.*\n.*: mounting threw .*refused \[host-changed\]\. Upgrade.*\n/,
  )
  assert.deepEqual(
    notes().map((note) => [note.faults[0].code, 'ended' in note]),
    [['host-changed', true]],
  )
})
