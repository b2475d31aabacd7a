import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as tick } from 'node:timers/promises'
import { types } from 'node:util'

import { connect } from '../../retry_noop/_relay/host/connect.mjs'
import { BUILDS, LATEST, newRoot, pluginContext } from './cordis.mjs'

async function changesFoundIn(root) {
  const changes = []
  const host = connect(await pluginContext(root), { standAside: (change) => changes.push(change) })
  assert.equal(Boolean(host), changes.length === 0)
  await tick()
  return changes
}

for (const build of BUILDS) {
  test(`${build} passes, and keeps no listener of the rehearsal`, async () => {
    const root = await newRoot(build)
    const listeners = () => Object.values(root.events._hooks).flat().length
    const before = listeners()
    assert.deepEqual([await changesFoundIn(root), listeners()], [[], before])
  })
}

for (const build of BUILDS) {
  test(`${build} calls our ear on every dispatch with no proxy in between`, async () => {
    const root = await newRoot(build)
    connect(root, { standAside: assert.fail }).hearLast({})
    assert.deepEqual(
      root.events._hooks['internal/dispatch'].map((hook) => types.isProxy(hook.callback)),
      [false],
    )
  })
}

const withRootAt = (key) => [
  ['this.root = self', `this[${key}] = self`],
  ['this.ctx.root[', `this.ctx[${key}][`],
]

test('a root that only its symbol leads to passes', async () => {
  const root = await newRoot(LATEST, ...withRootAt('Symbol.for("cordis.root")'))
  const ctx = await pluginContext(root)
  assert.throws(() => ctx.root, /cannot get property "root" without inject/)
  assert.deepEqual(await changesFoundIn(root), [])
})

test('a plugin that makes every dispatch wait is no change of the host', async () => {
  const root = await newRoot(LATEST)
  const waits = (_subject, next) => tick().then(next)
  root.on(
    'internal/dispatch',
    (_type, event) => queueMicrotask(root.on(event, waits, { global: true })),
    { global: true },
  )
  assert.deepEqual(await changesFoundIn(root), [])
})

const ANNOUNCE = 'this.emit("internal/dispatch", type, name, args, thisArg);'
const FILTER =
  'const filter = thisArg?.[Context.filter];\n    return [thisArg, (this._hooks[name] || [])'
const announcing = (how) => [ANNOUNCE, ANNOUNCE.replace('args, thisArg', how)]

for (const [name, found, ...edits] of [
  ['no root', /root context is out of reach/, ...withRootAt('Symbol.for("elsewhere")')],
  [
    'an announcement whose errors are contained',
    /can no longer be ended/,
    [ANNOUNCE, `try { ${ANNOUNCE} } catch {}`],
  ],
  ['no announcement', /no longer announced on internal\/dispatch/, [ANNOUNCE, '']],
  [
    'a late announcement',
    /no longer announced on internal\/dispatch/,
    [ANNOUNCE, `queueMicrotask(() => { ${ANNOUNCE} })`],
  ],
  [
    'listeners read before it',
    /joins as a dispatch is announced/,
    [
      'const name = args.shift();',
      'const name = args.shift(), early = [...this._hooks[name] || []];',
    ],
    [FILTER, FILTER.replace('(this._hooks[name] || [])', 'early')],
  ],
  ['global ignored', /joins as a dispatch is announced/, ['hook.global || ', '']],
  ['prepend ignored', /front of the line/, ['options.prepend ? "unshift" : "push"', '"push"']],
  [
    'priorities',
    /front of the line/,
    [
      '.map((hook) => hook.callback)',
      '.sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0)).map((hook) => hook.callback)',
    ],
  ],
  [
    'announcements heard backwards',
    /front of the line/,
    [
      'for (const callback of callbacks) Reflect',
      'for (const callback of callbacks.reverse()) Reflect',
    ],
  ],
  [
    'a last listener that stays last',
    /back of the line/,
    [
      'hooks[method]({',
      'hooks.splice(options.prepend ? 0 : `${name}`.startsWith("internal/") ? Infinity : -1, 0, {',
    ],
  ],
  [
    'listeners looked up as they are reached',
    /leaves during a dispatch/,
    [
      'const callback = callbacks.shift();',
      'let callback; do callback = callbacks.shift(); while (callback && !Object.values(this._hooks).flat().some((hook) => hook.callback === callback));',
    ],
  ],
  [
    'no innermost function',
    /no longer hands over the innermost/,
    announcing('args.slice(0, 1), thisArg'),
  ],
  [
    'an innermost function that runs once',
    /a second time/,
    [
      'waterfall(...args) {',
      'waterfall(...args) { let done; const given = args.pop(); args.push(() => (done ??= [given()])[0]);',
    ],
  ],
  [
    'one that rejects the second time',
    /a second time/,
    [
      'waterfall(...args) {',
      'waterfall(...args) { let n = 0; const given = args.pop(); args.push(() => n++ ? Promise.reject(new Error("spent")) : given());',
    ],
  ],
  ['listeners that cannot leave', /no longer leave the line/, ['hooks.splice(index, 1);', '']],
  [
    'no internal/listener',
    /no longer announced on internal\/listener/,
    ['this.bail(this.ctx, "internal/listener", name, listener, options)', 'undefined'],
  ],
  [
    'no events.dispatch',
    /no longer be read/,
    ['  dispatch(type, args) {', '  renamed(type, args) {'],
  ],
  [
    'events.dispatch backwards',
    /no longer be read/,
    ['callback.bind(thisArg));', 'callback.bind(thisArg)).reverse();'],
  ],
  ['no carrier', /no longer be read/, announcing('args, null')],
  [
    'private events refused',
    /rehearsal threw Error: undeclared/,
    [
      'this.ctx.fiber.assertActive();\n    listener =',
      'if (`${name}`.startsWith("retry-noop")) throw new Error("undeclared");\n    listener =',
    ],
  ],
]) {
  test(`a Cordis with ${name} is named as changed`, async () => {
    const [change, ...others] = await changesFoundIn(await newRoot(LATEST, ...edits))
    assert.match(change, found)
    assert.deepEqual(others, [])
  })
}
