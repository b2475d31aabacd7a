import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { leadsThrough } from '../../retry_noop/_relay/worker/exposure.mjs'

test('a folder holds a path if any step of the way lies in it', (t) => {
  const root = mkdtempSync(join(tmpdir(), 'retry-noop-'))
  t.after(() => rmSync(root, { recursive: true }))
  const at = (name) => join(root, name)
  for (const folder of ['project', 'project-2', 'project/..bin']) mkdirSync(at(folder))
  for (const folder of ['project', 'project-2']) writeFileSync(at(`${folder}/python`), '')
  const links = {
    'leads-in': 'project/python',
    'project/leads-out': '../project-2/python',
    'project/folder-out': '../project-2',
    'folder-in': 'project',
    'stays-out': 'project-2/python',
    loop: 'loop',
  }
  for (const [link, target] of Object.entries(links)) symlinkSync(target, at(link))

  const inside = [
    'project/python',
    'project/..bin/python',
    'leads-in',
    'project/leads-out',
    'project/folder-out/python',
    'folder-in/python',
  ]
  const outside = ['project-2/python', 'stays-out', 'loop']
  for (const folder of ['project', 'folder-in']) {
    const held = [...inside, ...outside].filter((name) => leadsThrough(at(name), at(folder)))
    assert.deepEqual(held, inside)
  }
})
