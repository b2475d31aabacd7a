// `/retry-noop`: one line on the plugin's health and on what it did in this session.

/** @import { Context } from './dsh.js' */
/** @import { Status } from './status.mjs' */
/** @import { Worker } from './worker.mjs' */

import { attempt } from './attempt.mjs'
import { activeMount, shared } from './registry.mjs'

/**
 * @param {Context} ctx
 * @param {Worker} worker
 * @param {Status} status
 * @returns {() => void} makes this mount the one that answers the command
 */
export function offerCommand(ctx, worker, status) {
  /** @type {Context['commands'] | undefined} */
  let commands
  ctx.inject(['commands'], (scope) => {
    commands = scope.commands
    activeMount()?.offerCommand()
  })
  // It fails if DSH is unloading this mount too, or another plugin has the name. Rescues do not need it.
  return () =>
    attempt(() => {
      shared.withdrawCommand?.()
      shared.withdrawCommand = commands?.register({
        name: 'retry-noop',
        description: 'Show whether retry-noop is healthy, and what it did in this session',
        handler: async ({ agent }) => ({ kind: 'success', text: await describe(worker, status, agent.session.id) }),
      })
    })
}

/**
 * @param {Worker} worker
 * @param {Status} status
 * @param {string} sessionId
 */
async function describe(worker, status, sessionId) {
  const reply = await worker.converse((ask) => ask({ type: 'report', session_id: sessionId }))
  return reply?.text ? `Healthy. This session: ${reply.text}.` : `Not working: ${status.cause}`
}
