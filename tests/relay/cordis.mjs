// Each Cordis that can be installed, and the latest of them with its source changed.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

import manifest from '../../package.json' with { type: 'json' }

export const BUILDS = Object.keys(manifest.devDependencies).filter((name) =>
  name.startsWith('cordis-'),
)
export const [EARLIEST, LATEST] = ['cordis-deepseek-4.0.1', 'cordis-rc.11']

/** Returns a root context. Each edit is a text of the source and what takes its place. */
export async function newRoot(build, ...edits) {
  const url = import.meta.resolve(build)
  if (edits.length === 0) return new (await import(url)).Context()
  let source = readFileSync(new URL(url), 'utf8').replaceAll(
    '"cosmokit"',
    `"${pathToFileURL(createRequire(url).resolve('cosmokit'))}"`,
  )
  for (const [old, changed] of edits) {
    assert.ok(source.includes(old), old)
    source = source.replaceAll(old, changed)
  }
  return new (await import(`data:text/javascript,${encodeURIComponent(source)}`)).Context()
}

/** The context that a plugin gets. */
export async function pluginContext(root) {
  let given
  await root.plugin((ctx) => {
    given = ctx
  })
  return given
}
