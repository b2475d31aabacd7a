// `/retry-noop`: this load's health, and what it did in this session. The web UI shows only about
// 85 characters until the row is opened, so what the user has to do comes before any detail.

/** @import { Context, Session } from '../host/dsh.js' */
/** @import { Mount } from '../registry.mjs' */
/** @import { Worker } from '../worker/worker.mjs' */
/** @import { Fault, Faults } from './faults.mjs' */

import { attempt } from '../attempt.mjs'
import { withCommands } from '../host/connect.mjs'
import { activeMount, shared } from '../registry.mjs'

/**
 * @param {Context} ctx
 * @param {Mount} mount
 * @param {Worker} worker
 * @param {Faults} faults
 * @param {(session: Session) => void} prepareFor
 */
export function offerCommand(ctx, mount, worker, faults, prepareFor) {
  withCommands(ctx, (commands) => {
    // It fails if DSH is unloading this mount too, or another plugin has the name.
    mount.offerCommand = () =>
      attempt(() => {
        shared.withdrawCommand?.()
        shared.withdrawCommand = commands.register({
          name: 'retry-noop',
          description: 'Show whether retry-noop is healthy, and what it did in this session',
          async handler({ agent }) {
            prepareFor(agent.session)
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
  const reply = faults.hasHostChanged ? undefined : await worker.converse()(request)
  if (!reply?.text)
    return notWorking(faults, faults.open, 'Calls end as they would without retry-noop.')

  const ofThisSession = [reply.advice, `This session: ${reply.text}`].filter(Boolean).join('\n')
  // The worker has just answered, so its own faults have lost their cause. A tool's may not have.
  const ofTools = faults.open.filter((fault) => fault.tool)
  if (ofTools.length > 0) return notWorking(faults, ofTools, ofThisSession)

  const health = faults.open.length > 0 ? 'Mended, but not yet proved.' : 'Healthy.'
  const last = faults.open.at(-1) ?? faults.latest
  if (!last) return `${health} ${ofThisSession}`
  const since = last.ended ? 'It has worked since.' : 'The next rescue will prove it.'
  return `${health} ${ofThisSession}\nLast fault: ${last.cause} [${last.code}]. ${since}`
}

/**
 * @param {Faults} faults
 * @param {Fault[]} standing
 * @param {string} lastLine
 */
function notWorking(faults, standing, lastLine) {
  const fault = standing.at(-1)
  if (!fault) return 'Not working: retry-noop is being unloaded.'
  const [inShort] = fault.cause.split(/: | \(/)
  const firstLine = `Not working: ${inShort}. ${faults.remedyFor(fault)}`
  return [firstLine, ...standing.map((one) => `Fault: ${faults.inWords(one)}`), lastLine].join('\n')
}
