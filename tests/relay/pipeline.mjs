// The relay's pipeline on a real Cordis, with a scripted worker, and a few lines in place of DSH.

import { connect } from '../../retry_noop/_relay/host/connect.mjs'
import { joinPipeline } from '../../retry_noop/_relay/pipeline/join.mjs'
import { newRoot } from './cordis.mjs'

export const SENT = { command: 'ls', sandbox_permissions: 'workspace-write' }
export const CORRECTED = { command: 'ls' }
export const failure = (message) => ({ isError: true, error: { message } })
export const REJECTION = failure('sandbox escalation rejected')
export const RAN = { isError: false }

/**
 * Passes one call through. `script` has a function for any step, which gets the world.
 * `steps` holds each request's type, and the arguments that the gates and the tool got.
 */
export async function pass(build, script = {}) {
  const root = await newRoot(build)
  const stop = new AbortController()
  const exec = {
    token: Symbol(),
    name: 'bash',
    callId: 'c',
    arguments: SENT,
    signal: stop.signal,
    agent: { session: {} },
  }
  const world = {
    root,
    exec,
    mode: script.mode ?? 'danger-full-access',
    stop: () => stop.abort(),
    steps: [],
    requests: [],
    changes: [],
    toolFaults: [],
    toolsLeftAlone: [],
  }
  const { steps } = world
  const answers = { forecast: () => 'correct', judge: () => 'reissue', ...script }
  root.provide('sandboxPolicy', { resolve: () => ({ mode: world.mode }) })
  root.provide('fs', { sandboxMode: 'danger-full-access' })
  world.ask = (reason) =>
    root.waterfall(
      'approval/request',
      { agent: exec.agent, callId: 'c', reason },
      async () => 'allowed-once',
    )

  const ask = async (request) => {
    steps.push(request.type)
    world.requests.push(request)
    const action = await answers[request.type]?.(world)
    return action && { action, rejection: 'as forecast', ...script.plan }
  }
  async function tool(args = exec.arguments) {
    steps.push(args)
    const hasFields = 'sandbox_permissions' in args
    return (await answers[hasFields ? 'first' : 'retry']?.(world)) ?? (hasFields ? REJECTION : RAN)
  }

  const faults = {
    standAside: (change) => world.changes.push(change),
    reportTool: (_tool, why) => world.toolFaults.push(why),
    leaveToolAlone: (name) => world.toolsLeftAlone.push(name),
    toolWorks() {},
  }
  joinPipeline(
    connect(root, faults),
    () => Object.assign(ask, { outlivesDsh: () => true }),
    () => true,
  )
  script.plugins?.(world)
  root.on('tools/pre-execute', (_exec, next) => {
    steps.push(exec.arguments)
    answers.gates?.(world)
    return next()
  })
  const verdict = await root.waterfall(
    script.gatesEvent ?? 'tools/pre-execute',
    exec,
    async () => ({ kind: script.byDefault ?? 'allow' }),
  )
  answers.guards?.(world)
  const running = script.copies ? { ...exec } : exec
  const innermost = script.innermost?.(tool, world) ?? (() => tool())
  world.result =
    verdict.kind === 'allow'
      ? await root
          .waterfall(script.wrappersEvent ?? 'tools/execute', running, innermost)
          .catch(({ message }) => failure(message))
      : { ...verdict, isError: true }
  root.emit('tools/result', Object.freeze(running), world.result)
  return world
}
