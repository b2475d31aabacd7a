// A plugin that lets a test run its own JavaScript inside DSH: once at load, and through a `js` tool.

import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'probe'
export const inject = ['tools']

const AsyncFunction = (async () => {}).constructor

export async function apply(ctx, { notes, setup }) {
  const helpers = {
    ctx,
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
      throw new Error(`sandbox escalation to "${args.sandbox_permissions}" is not strictly wider than ${current}`)
    },
    tool: (name, execute, more) =>
      ctx.tools.register({
        name,
        description: name,
        parameters: { type: 'object', properties: {} },
        output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
        execute: async (args, exec) => String(await execute(args, exec)),
        ...more,
      }),
  }
  const run = (code, exec) => new AsyncFunction('exec', ...Object.keys(helpers), code)(exec, ...Object.values(helpers))
  helpers.tool('js', ({ code }, exec) => run(code, exec))
  await run(setup)
}
