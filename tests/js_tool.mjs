// A plugin that lets a test run its own JavaScript inside DSH: once at load, and through a `js` tool.

import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'js-tool'
export const inject = ['tools']

const AsyncFunction = (async () => {}).constructor

export async function apply(ctx, { notes, setup }) {
  const undo = []
  const helpers = {
    ctx,
    // A stand-in plugin's listeners: deaf to the tests' own tool, and gone after `unplug()`.
    on: (event, listener, options) =>
      undo.push(
        ctx.on(
          event,
          (exec, ...rest) =>
            exec?.name === 'js' ? rest.at(-1)?.call?.() : listener(exec, ...rest),
          options,
        ),
      ),
    guard: (check) =>
      undo.push(ctx.tools.guard((exec) => (exec.name === 'js' ? undefined : check(exec)))),
    // Takes an end of the line anew at each dispatch, as retry-noop does.
    insist: (event, listener, prepend) =>
      undo.push(
        ctx.on(
          'internal/dispatch',
          (_type, name, [exec]) => {
            if (name === event && exec.name !== 'js')
              queueMicrotask(ctx.on(event, listener, { prepend }))
          },
          { global: true },
        ),
      ),
    // As a fix or a later DSH would: `change` gets the tool's own function, and returns its new one.
    changeTool(name, change) {
      const changed = new WeakSet()
      helpers.on('tools/pre-execute', (exec, next) => {
        const tool = ctx.tools.get(name, exec.agent)
        if (!changed.has(tool)) helpers.patch(tool, 'execute', change)
        changed.add(tool)
        return next()
      })
    },
    // The same for a method of one of the host's objects.
    patch(object, name, change) {
      const before = object[name]
      object[name] = change(before)
      undo.push(() => {
        object[name] = before
      })
    },
    unplug: () =>
      undo
        .splice(0)
        .reverse()
        .forEach((step) => step()),
    modeOf: (exec) => ctx.get('sandboxPolicy').resolve({ session: exec.agent.session }).mode,
    setMode: (exec, mode) => exec.agent.session.append('sandbox/mode', { mode }),
    failure: (text) => ({
      isError: true,
      error: { message: text },
      content: [{ type: 'text', text: `Error: ${text}` }],
    }),
    sleep,
    note: (value) => appendFileSync(notes, `${JSON.stringify(value)}\n`),
    hasFields: (exec) => 'sandbox_permissions' in exec.arguments,
    message: (text) => ({
      id: crypto.randomUUID(),
      role: 'user',
      content: [{ type: 'text', text }],
      source: { kind: 'user' },
    }),
    async untilExists(path) {
      while (!existsSync(path)) await sleep(10)
    },
    rejectEscalation(args) {
      if (!args.sandbox_permissions) return
      const current = `this call's current "danger-full-access" mode`
      throw new Error(
        `sandbox escalation to "${args.sandbox_permissions}" is not strictly wider than ${current}`,
      )
    },
    tool: (name, execute, more) =>
      undo.push(
        ctx.tools.register({
          name,
          description: name,
          parameters: { type: 'object', properties: {} },
          output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
          execute: async (args, exec) => String(await execute(args, exec)),
          ...more,
        }),
      ),
  }
  const run = (code, exec) =>
    new AsyncFunction('exec', ...Object.keys(helpers), code)(exec, ...Object.values(helpers))
  helpers.tool('js', ({ code }, exec) => run(code, exec))
  undo.pop()
  await run(setup)
}
