import assert from 'node:assert/strict'
import { tmpdir } from 'node:os'
import { test } from 'node:test'

import { servicesOf } from '../../retry_noop/_relay/host/services.mjs'

const SANDBOXED = { sandboxMode: 'workspace-write' }
const OPEN = {}
const WITH_FIELDS = { parameters: { properties: { sandbox_permissions: {} } } }
const WITHOUT_FIELDS = { parameters: { properties: {} } }

/** The call's mode, whether its tool may be unconfined, and any change of the host. */
function described(exec, services) {
  const all = {
    shell: SANDBOXED,
    fs: SANDBOXED,
    sandboxPolicy: { resolve: () => ({ mode: 'workspace-write' }) },
    ...services,
  }
  const changes = []
  const root = { get: (name) => all[name] }
  const request = servicesOf(root, (change) => changes.push(change)).describeRequest(exec, {})
  return [request.mode, request.mayBeUnconfined, ...changes]
}

for (const [name, tool, definition, services, expected] of [
  ["DSH's own tool", 'bash', WITH_FIELDS, {}, ['workspace-write', false]],
  ['a tool that lacks the fields', 'bash', WITHOUT_FIELDS, {}, ['workspace-write', true]],
  ['an open backend', 'bash', WITHOUT_FIELDS, { shell: OPEN }, ['danger-full-access', false]],
  [
    "another tool's open backend",
    'write',
    WITHOUT_FIELDS,
    { shell: OPEN },
    ['workspace-write', true],
  ],
  [
    'a sandbox of its own beside an open backend',
    'bash',
    WITH_FIELDS,
    { shell: OPEN },
    ['workspace-write', false],
  ],
  [
    'no sandbox at all',
    'other',
    WITHOUT_FIELDS,
    { shell: OPEN, fs: OPEN },
    ['danger-full-access', false],
  ],
]) {
  test(`the mode of a call, with ${name}`, () => {
    const tools = { get: () => definition }
    assert.deepEqual(described({ name: tool }, { ...services, tools }), expected)
  })

  test(`the same inside run_code, where only exec.definition finds the tool: ${name}`, () => {
    const tools = { get: () => undefined }
    assert.deepEqual(described({ name: tool, definition }, { ...services, tools }), expected)
  })
}

test("a session that is none of DSH's is no change of the host", () => {
  const resolve = ({ session }) => (session ? assert.fail('foreign') : { mode: 'read-only' })
  const exec = { name: 'bash', agent: { session: {} } }
  assert.deepEqual(described(exec, { sandboxPolicy: { resolve } }), [undefined, false])
})

test('a missing policy is a change of the host only where there is a sandbox', () => {
  const exec = () => ({ name: 'bash' })
  const unsandboxed = { sandboxPolicy: undefined, shell: OPEN, fs: OPEN }
  assert.deepEqual(described(exec(), unsandboxed), [undefined, false])
  assert.match(described(exec(), { sandboxPolicy: undefined })[2], /no longer tells/)
})

test('a read-only session counts as confined, and so do its further folders', () => {
  const writable = (policy) => {
    const root = { get: () => ({ resolve: () => ({ workspaceRoot: '/project', ...policy }) }) }
    return servicesOf(root, assert.fail).writableFolders({})
  }
  const temporary = ['/tmp', tmpdir()]
  assert.deepEqual(writable({ mode: 'danger-full-access' }), [])
  assert.deepEqual(writable({ mode: 'read-only' }), ['/project', ...temporary])
  assert.deepEqual(writable({ mode: 'workspace-write', additionalWritableRoots: ['/more'] }), [
    '/project',
    '/more',
    ...temporary,
  ])
})

test('a provider that never answers is given up', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const root = { get: (name) => ({ sandbox: { confine: () => new Promise(() => {}) } })[name] }
  const confining = servicesOf(root, assert.fail).confine([], {})
  t.mock.timers.tick(8000)
  await assert.rejects(confining, /did not answer/)
})
