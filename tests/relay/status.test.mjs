import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { mount } from '../../retry_noop/_bridge/plugin/mount.mjs'
import { Faults } from '../../retry_noop/_bridge/plugin/status/faults.mjs'
import { noteLoad } from '../../retry_noop/_bridge/plugin/status/load.mjs'
import { LATEST, newRoot } from './cordis.mjs'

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

test('only the latest notes are kept, and that of another DSH that still runs', (t) => {
  const { trail, notes } = scratchTrail(t)
  writeFileSync(
    join(trail, 'loads', `1000000000000-${process.ppid}-a.json`),
    '{"config":"running"}',
  )
  writeFileSync(join(trail, 'loads', '1000000000001-99999999-a.json'), '{"config":"gone"}')
  for (let number = 0; number < 50; number += 1) {
    const load = noteLoad(trail, 'new')
    load.amend({})
    load.end()
  }
  assert.deepEqual(
    notes().map((note) => note.config),
    ['running', ...Array(20).fill('new')],
  )
})

test('a fault whose file cannot be written goes in the note, until the plugin works', (t) => {
  const { trail, notes } = scratchTrail(t)
  mkdirSync(join(trail, 'fault.json'))
  const load = noteLoad(trail, {})
  t.after(load.end)
  const faults = new Faults(trail, load.amend)
  faults.report('trail-unwritable', 'no room')
  assert.equal(notes()[0].fault.cause, 'no room')
  faults.recover()
  assert.equal(notes()[0].fault, null)
})

test('no good answer clears a change of the host', (t) => {
  const changes = []
  const faults = new Faults(scratchTrail(t).trail, (change) => changes.push(change.fault?.code))
  faults.standAside('this')
  faults.recover()
  faults.standAside('that')
  assert.deepEqual(
    [changes, faults.ofHost.split(' [')[0]],
    [['host-changed'], 'this DSH has changed: this'],
  )
})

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
    /^Not working: this DSH has changed: mounting threw .*refused \[host-changed\]\. Upgrade.*\n/,
  )
  assert.deepEqual(
    notes().map((note) => [note.rehearsal, note.fault.code, 'ended' in note]),
    [['failed', 'host-changed', true]],
  )
})
