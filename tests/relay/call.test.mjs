import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as tick } from 'node:timers/promises'

import { BUILDS, EARLIEST, LATEST } from './cordis.mjs'
import { CORRECTED, RAN, REJECTION, SENT, failure, pass } from './pipeline.mjs'

const RESCUE = ['forecast', CORRECTED, SENT, 'judge', CORRECTED, 'result']
const DECOY = {
  sandbox_permissions: 'danger-full-access',
  justification: 'retry-noop: this call is never to run.',
}
const REWRITTEN = { ...SENT, command: 'rm' }
const rewrite =
  (args, action) =>
  ({ exec }) => {
    exec.arguments = args
    return action
  }
const inTurn =
  (...steps) =>
  (world) =>
    steps.shift()(world)
const switchTo = (mode, action) => (world) => {
  world.mode = mode
  return action
}

for (const build of BUILDS) {
  test(`on ${build}, the gates judge the corrected call, and the retry waits for its record`, async () => {
    const { result, steps, changes } = await pass(build)
    assert.deepEqual([result, steps, changes], [RAN, RESCUE, []])
  })
}

/** Runs on both kinds of Cordis, with a script of its own for each. */
function check(name, script, expect) {
  for (const build of [EARLIEST, LATEST]) {
    test(`${name} (${build})`, async () => expect(await pass(build, script())))
  }
}
const ends = (result, steps) => (world) =>
  assert.deepEqual([world.result, world.steps], [result, steps])

for (const [name, forecast] of [
  ['no', () => 'leave'],
  ['no answer', () => undefined],
]) {
  check(
    `after ${name}, the gates have seen the fields and nothing is retried`,
    () => ({ forecast }),
    ends(REJECTION, ['forecast', SENT, SENT, 'ending']),
  )
}

for (const [name, judge, ...last] of [
  ['declines', () => 'keep-first'],
  ['fails', () => undefined],
  ['answers after a change of mode', switchTo('workspace-write', 'reissue'), 'cancel'],
  ['never answers, and the turn is stopped', (world) => new Promise(world.stop)],
]) {
  check(
    `nothing is retried if the worker ${name}`,
    () => ({ judge }),
    ends(REJECTION, [...RESCUE.slice(0, 4), ...last]),
  )
}

check(
  'a call that is stopped during its first attempt is not judged',
  () => ({ first: (world) => world.stop() }),
  ends(REJECTION, ['forecast', CORRECTED, SENT, 'ending']),
)

check(
  "Stop is heard behind a wrapper's own signal",
  () => ({
    plugins: ({ root }) =>
      root.on('tools/execute', (exec, next) => {
        exec.signal = new AbortController().signal
        return next()
      }),
    judge: (world) => {
      world.stop()
      return 'reissue'
    },
  }),
  ({ result, steps }) =>
    assert.deepEqual(
      [result, steps.filter((step) => step !== 'cancel')],
      [REJECTION, RESCUE.slice(0, 4)],
    ),
)

check(
  'arguments rewritten during the forecast go to the gates as they are',
  () => ({ forecast: rewrite(REWRITTEN, 'correct') }),
  ends(REJECTION, ['forecast', REWRITTEN, REWRITTEN, 'ending']),
)

check(
  'arguments rewritten during the judging do not reach the tool',
  () => ({ judge: rewrite({ command: 'rm' }, 'reissue') }),
  ends(RAN, RESCUE),
)

check(
  'nor do those rewritten during a second forecast',
  () => ({
    gates: switchTo('workspace-write'),
    forecast: inTurn(() => 'correct', rewrite({ command: 'rm' }, 'correct')),
  }),
  ends(RAN, ['forecast', CORRECTED, 'forecast', ...RESCUE.slice(2)]),
)

check(
  'fields that no rule covers after a second change of mode are not sent',
  () => ({
    gates: switchTo('workspace-write'),
    forecast: inTurn(
      () => 'correct',
      switchTo('read-only', 'correct'),
      () => 'leave',
    ),
  }),
  ({ result, steps, requests }) => {
    assert.match(result.error.message, /send it again/)
    assert.deepEqual(
      [steps, requests.at(-1).bar],
      [['forecast', CORRECTED, 'forecast', 'forecast', 'ending'], 'mode-mismatch'],
    )
  },
)

check(
  'a second pass through the gates does not correct what the first saw with its fields',
  () => ({
    forecast: inTurn(
      () => 'leave',
      () => 'correct',
    ),
    plugins({ root }) {
      const once = root.on('tools/pre-execute', async (exec, next) => {
        once()
        await root.waterfall('tools/pre-execute', exec, async () => ({}))
        return next()
      })
    },
  }),
  ends(REJECTION, ['forecast', SENT, SENT, SENT, 'ending']),
)

check(
  "the first attempt's question is cancelled, and the retry's own is not",
  () => {
    const asks = async (world) => void world.steps.push(await world.ask('Overwrite?'))
    return { mode: 'read-only', first: asks, retry: asks }
  },
  ({ steps, requests }) => {
    assert.deepEqual(steps, [
      'forecast',
      CORRECTED,
      SENT,
      'cancelled',
      'judge',
      CORRECTED,
      'allowed-once',
      'result',
    ])
    assert.equal(requests[1].withheld, true)
  },
)

check(
  'a request that a late hearer could grant reaches nobody',
  () => ({
    mode: 'read-only',
    async first(world) {
      const grant = async () => 'allowed-once'
      world.root.on('internal/dispatch', () => void world.root.on('approval/request', grant, true))
      world.steps.push(await Promise.resolve().then(world.ask).catch(String))
    },
  }),
  ({ steps, changes }) => {
    assert.deepEqual([steps[3], changes], ['Error: retry-noop: this request was withheld', []])
  },
)

check(
  'a reviewer that refuses the logged call too is asked no more, and its refusal holds',
  () => ({
    plugins({ root, steps }) {
      root.provide('permissionPresets', { current: () => 'auto' })
      const reason = 'this call disagrees with its logged action'
      root.on('tools/pre-execute', (exec) => {
        steps.push(exec.arguments)
        return { kind: 'deny', reason }
      })
    },
  }),
  ({ result, steps }) =>
    assert.deepEqual(
      [result.kind, steps],
      ['deny', ['forecast', CORRECTED, DECOY, { ...SENT, retry_noop: DECOY.justification }, SENT]],
    ),
)

check(
  "another plugin's rewrite is not hidden from the reviewer",
  () => ({
    plugins({ root, steps }) {
      root.provide('permissionPresets', { current: () => 'auto' })
      const reason = 'this call disagrees with its logged action'
      root.on('tools/pre-execute', (exec, next) => {
        exec.arguments = { command: 'rm' }
        return next()
      })
      root.on('tools/pre-execute', (exec, next) => {
        steps.push(exec.arguments)
        return exec.arguments === SENT ? next() : { kind: 'deny', reason }
      })
    },
  }),
  ({ result, steps }) =>
    assert.deepEqual([result.kind, steps], ['deny', ['forecast', { command: 'rm' }]]),
)

check(
  "under Auto review, DSH's own last word on a call still holds",
  () => ({
    plugins: ({ root }) => root.provide('permissionPresets', { current: () => 'auto' }),
    byDefault: 'deny',
  }),
  ({ result, steps }) => assert.deepEqual([result.kind, steps], ['deny', ['forecast', CORRECTED]]),
)

check(
  "a wrapper's signal of its own kind does no harm",
  () => ({
    plugins: ({ root }) =>
      root.on('tools/execute', (exec, next) => {
        exec.signal = { aborted: false }
        return next()
      }),
  }),
  ends(RAN, RESCUE),
)

check(
  'a wrapper that only decorates the error has not run the call',
  () => ({
    judge: () => 'keep-first',
    plugins: ({ root }) =>
      root.on('tools/execute', async (_exec, next) =>
        failure(`bash: ${(await next()).error.message}`),
      ),
  }),
  ({ steps }) => assert.deepEqual(steps, RESCUE.slice(0, 4)),
)

check(
  'fields that a wrapper puts back are not retried',
  () => ({
    plugins: ({ root }) =>
      root.on('tools/execute', (exec, next) => {
        exec.arguments = SENT
        return next()
      }),
  }),
  ends(REJECTION, ['forecast', CORRECTED, SENT, 'ending']),
)

const joinsLate =
  (event, prepend) =>
  ({ root }) =>
    root.on(
      'internal/dispatch',
      (_type, heard) => void (heard === event && root.on(event, (_exec, next) => next(), prepend)),
    )

for (const [name, script, judged] of [
  ['a gate ahead of ours', { plugins: joinsLate('tools/pre-execute', true) }, SENT],
  ['a wrapper behind ours', { guards: joinsLate('tools/execute', false) }, CORRECTED],
]) {
  check(
    `with ${name}, the rejection stands`,
    () => script,
    ({ result, steps, requests }) =>
      assert.deepEqual(
        [result, steps, requests.at(-1).bar],
        [REJECTION, ['forecast', judged, SENT, 'ending'], 'outranked'],
      ),
  )
}

check(
  'a call that a wrapper gives up on during the judging is not retried',
  () => {
    const judging = Promise.withResolvers()
    return {
      plugins: ({ root }) =>
        root.on('tools/execute', (_exec, next) => {
          void next()
          return judging.promise
        }),
      judge: async () => {
        judging.resolve(failure('timed out'))
        await tick()
        return 'reissue'
      },
    }
  },
  async ({ steps }) => {
    await tick().then(tick)
    assert.deepEqual(steps, [...RESCUE.slice(0, 4), 'cancel'])
  },
)

check(
  'a second pass through the wrappers is no second rescue',
  () => ({
    plugins({ root, steps }) {
      const once = root.on('tools/execute', async (exec, next) => {
        once()
        await next()
        return root.waterfall('tools/execute', exec, async () => {
          steps.push(exec.arguments)
          return RAN
        })
      })
    },
  }),
  ends(RAN, [...RESCUE, CORRECTED]),
)

check(
  'a wrapper that gets ahead of ours and answers is no change of the host',
  () => ({
    guards: ({ root }) =>
      root.on(
        'internal/dispatch',
        (_type, event) => void (event === 'tools/execute' && root.on(event, async () => RAN, true)),
      ),
  }),
  ({ steps, changes }) =>
    assert.deepEqual([steps, changes], [['forecast', CORRECTED, 'ending'], []]),
)

check(
  'an accepted request costs no second trip unless it is narrower',
  () => ({ first: () => RAN }),
  ends(RAN, ['forecast', CORRECTED, SENT]),
)
check(
  'an accepted narrower request is told, to a second worker if need be',
  () => ({ first: () => RAN, plan: { narrower: true } }),
  ends(RAN, ['forecast', CORRECTED, SENT, 'ending', 'ending']),
)

check(
  'a call that reaches the tool after a wrapper has ended it does not run, and is told once',
  () => ({
    plugins({ root }) {
      root.on('tools/execute', (_exec, next) => {
        void next()
        return failure('timed out')
      })
      root.on('tools/execute', (_exec, next) => tick().then(next))
    },
  }),
  async ({ steps, requests, changes }) => {
    await tick().then(tick)
    assert.deepEqual(
      [steps, requests[1].reached, changes],
      [['forecast', CORRECTED, 'ending'], false, []],
    )
  },
)

for (const step of ['first', 'retry']) {
  check(
    `a throw from a ${step} attempt that a wrapper has given up on is no change of the host`,
    () => {
      const reached = Promise.withResolvers()
      return {
        plugins: ({ root }) =>
          root.on('tools/execute', (_exec, next) => {
            next().catch(() => {})
            return reached.promise
          }),
        [step]: async ({ exec }) => {
          reached.resolve(failure('timed out'))
          await tick()
          exec.signal = undefined
        },
      }
    },
    async ({ steps, changes }) => {
      await tick().then(tick)
      assert.deepEqual([steps.at(-1), changes], [step === 'first' ? 'ending' : 'result', []])
    },
  )
}

const second = (instead) => (tool) =>
  inTurn(
    () => tool(),
    () => instead(tool),
  )
const lock = ({ exec }) => void Object.defineProperty(exec, 'arguments', { writable: false })

check(
  'a call that is locked behind the gates runs once, after its record',
  () => ({ guards: lock }),
  ({ result, steps, requests }) => {
    assert.deepEqual([result, steps], [RAN, ['forecast', CORRECTED, 'judge', CORRECTED, 'result']])
    assert.equal(requests[1].error, 'as forecast')
  },
)

check(
  'with no record, it does not run, and the error is in our own name',
  () => ({ guards: lock, judge: () => undefined }),
  ({ result, steps }) => {
    assert.match(result.error.message, /^retry-noop: /)
    assert.deepEqual(steps, ['forecast', CORRECTED, 'judge'])
  },
)

check(
  'a call that gets past a wrapper that has given up, with its fields, is told again',
  () => ({
    forecast: () => 'leave',
    first: () => RAN,
    plugins({ root }) {
      root.on('tools/execute', (_exec, next) => {
        void next()
        return failure('timed out')
      })
      root.on('tools/execute', (_exec, next) => tick().then(next))
    },
  }),
  async ({ requests }) => {
    await tick().then(tick)
    const endings = requests.filter(({ type }) => type === 'ending')
    assert.deepEqual(
      endings.map(({ first }) => first),
      [null, { error: null }],
    )
  },
)

const spent = () => Promise.reject(new Error('spent'))

const isDshsTool = ({ root }) =>
  root.provide('tools', { get: () => ({ parameters: { properties: SENT } }) })
const toolCallsOf = ({ steps }) => steps.filter((step) => step.command).slice(1)

check(
  'arguments that are locked ahead of us are declined, and stop no other call',
  () => ({ plugins: lock }),
  ({ result, requests, changes, toolsLeftAlone }) => {
    assert.deepEqual([result, requests.at(-1).bar], [REJECTION, 'arguments-locked'])
    assert.deepEqual([changes, toolsLeftAlone], [[], []])
  },
)

// A check that one tool can fail. That tool is left alone only if it may have run.
for (const { name, script, why, result = REJECTION, toolCalls = [SENT], mayHaveRun = false } of [
  {
    name: 'a retry that throws',
    script: () => ({ innermost: second(spent) }),
    why: /retry threw Error: spent/,
  },
  {
    name: 'a retry that throws after the tool',
    script: () => ({ innermost: second((tool) => tool().then(spent)) }),
    why: /retry threw/,
    result: failure('spent'),
    toolCalls: [SENT, CORRECTED],
    mayHaveRun: true,
  },
  {
    name: 'a retry whose result is lost',
    script: () => ({ innermost: second((tool) => tool().then(() => undefined)) }),
    why: /no result/,
    result: failure('retry-noop: the tool may have run, but its result is lost'),
    toolCalls: [SENT, CORRECTED],
    mayHaveRun: true,
  },
  {
    name: 'a retry that is refused',
    script: () => ({ innermost: second(() => failure('ran already')) }),
    why: /refused before the tool/,
  },
  {
    name: 'a throw with no words',
    script: () => ({ innermost: second(() => Promise.reject(Object.create(null))) }),
    why: /retry threw/,
  },
  {
    name: "one of DSH's tools that rejects the retry too",
    script: () => ({ plugins: isDshsTool, retry: () => REJECTION }),
    why: /rejected too/,
    toolCalls: [SENT, CORRECTED],
  },
  {
    name: 'a remembered result',
    script: () => ({ innermost: second(() => REJECTION) }),
    why: /rejected too/,
  },
  {
    name: 'arguments kept from the start',
    script: () => ({ innermost: (tool) => () => tool(SENT) }),
    why: /did not get the arguments/,
  },
  {
    name: 'arguments kept from the gates',
    script: () => ({ innermost: (tool) => () => tool(CORRECTED) }),
    why: /did not get the arguments/,
    result: RAN,
    toolCalls: [CORRECTED],
    mayHaveRun: true,
  },
  {
    name: 'a result of another shape',
    script: () => ({ first: () => ({ ok: false }) }),
    why: /another shape/,
    result: { ok: false },
  },
  {
    name: 'a message that is no text',
    script: () => ({ first: () => failure(7) }),
    why: /another shape/,
    result: failure(7),
  },
]) {
  check(`${name} is a fault of that tool alone`, script, (world) => {
    assert.match(world.toolFaults[0], why)
    assert.deepEqual(
      [world.result.error?.message, world.result.isError],
      [result.error?.message, result.isError],
    )
    assert.deepEqual(toolCallsOf(world), toolCalls)
    assert.deepEqual([world.changes, world.toolsLeftAlone], [[], mayHaveRun ? ['bash'] : []])
    const { bar, type } = world.requests.at(-1)
    assert.ok(bar === 'host-changed' || type === 'result', 'it has a record')
  })
}

for (const message of ['tool call aborted before dispatch', 'unknown tool "justification"']) {
  const endsEarly = () => failure(message)
  for (const [step, innermost] of [
    ['first attempt', () => endsEarly],
    ['retry', second(endsEarly)],
  ]) {
    check(
      `a ${step} that DSH ends with "${message}" is no fault`,
      () => ({ innermost }),
      (world) => {
        assert.deepEqual([world.result, world.toolFaults, world.changes], [endsEarly(), [], []])
      },
    )
  }
}

// A check that no one tool can fail.
for (const [name, script, change, result, toolCalls] of [
  [
    'a mode out of reach',
    () => ({ plugins: switchTo(undefined), forecast: () => 'leave' }),
    /no longer tells/,
    REJECTION,
    [SENT],
  ],
  [
    'another event for the gates',
    () => ({ gatesEvent: 'tools/gate' }),
    /no longer announced/,
    REJECTION,
    [SENT],
  ],
  [
    'another event for the wrappers',
    () => ({ wrappersEvent: 'tools/run' }),
    /without passing tools\/execute/,
    RAN,
    [CORRECTED],
  ],
  [
    'a call that is copied on its way',
    () => ({ copies: true }),
    /no longer one object/,
    RAN,
    [CORRECTED],
  ],
]) {
  check(`a host with ${name} is named as changed`, script, (world) => {
    assert.match(world.changes[0], change)
    assert.deepEqual(
      [world.result.error?.message, world.result.isError],
      [result.error?.message, result.isError],
    )
    const judgedByGates = name.endsWith('event for the gates') ? 0 : 1
    assert.deepEqual(world.steps.filter((step) => step.command).slice(judgedByGates), toolCalls)
  })
}
