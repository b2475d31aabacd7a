// `/retry-noop`: retry-noop's health, and what it did in this session.

/** @import { Context } from '../host/dsh.js' */
/** @import { Mount } from '../registry.mjs' */
/** @import { Worker } from '../worker/worker.mjs' */
/** @import { Faults } from './faults.mjs' */

import { attempt } from '../attempt.mjs'
import { withCommands } from '../host/connect.mjs'
import { activeMount, shared } from '../registry.mjs'

/** @type {(ctx: Context, mount: Mount, worker: Worker, faults: Faults, rehearse: () => void) => void} */
export function offerCommand(ctx, mount, worker, faults, rehearse) {
  withCommands(ctx, (commands) => {
    // It fails if DSH is unloading this mount too, or another plugin has the name.
    mount.offerCommand = () =>
      attempt(() => {
        shared.withdrawCommand?.()
        shared.withdrawCommand = commands.register({
          name: 'retry-noop',
          description: 'Show whether retry-noop is healthy, and what it did in this session',
          async handler({ agent }) {
            rehearse()
            return { kind: 'success', text: await describe(worker, faults, agent.session.id) }
          },
        })
      })
    activeMount()?.offerCommand()
  })
}

/**
 * @param {Worker} worker
 * @param {Faults} faults
 * @param {string} sessionId
 */
async function describe(worker, faults, sessionId) {
  const request = /** @type {const} */ ({ type: 'report', session_id: sessionId })
  const reply = faults.ofHost ? undefined : await worker.converse()(request)
  // The web UI cuts a single line short. It lets the user open a text of several.
  if (!reply?.text) {
    return `Not working: ${faults.ofHost ?? faults.last}\nCalls end as they would without retry-noop.`
  }
  const firstLine = `${reply.doubt ?? 'Healthy.'} This session: ${reply.text}.`
  return reply.advice ? `${firstLine}\n${reply.advice}` : firstLine
}
