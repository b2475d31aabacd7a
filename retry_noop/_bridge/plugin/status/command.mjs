// `/retry-noop`: one line on the plugin's health and on what it did in this session.

/** @import { Context } from '../dsh.js' */
/** @import { Worker } from '../worker/worker.mjs' */
/** @import { Faults } from './faults.mjs' */

import { attempt } from '../attempt.mjs'
import { activeMount, shared } from '../registry.mjs'

/**
 * @param {Context} ctx
 * @param {Worker} worker
 * @param {Faults} faults
 * @returns {() => void} makes this mount the one that answers the command
 */
export function offerCommand(ctx, worker, faults) {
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
        handler: async ({ agent }) => ({ kind: 'success', text: await describe(worker, faults, agent.session.id) }),
      })
    })
}

/**
 * @param {Worker} worker
 * @param {Faults} faults
 * @param {string} sessionId
 */
async function describe(worker, faults, sessionId) {
  const reply = await worker.converse()({ type: 'report', session_id: sessionId })
  if (!reply?.text) return `Not working: ${faults.last}`
  return `Healthy. This session: ${reply.text}.${reply.advice ? ` ${reply.advice}` : ''}`
}
