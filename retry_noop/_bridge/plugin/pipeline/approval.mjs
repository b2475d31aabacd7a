// No gate saw the fields of a first attempt, so that attempt may never win an escalation.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Approval, Execution } from '../host/dsh.js' */
/** @import { Plan } from './trips.mjs' */
/** @typedef {{ host: Host, exec: Execution, plan: Plan, wasWithheld: boolean }} Attempt */

import { running } from '../host/arguments.mjs'

/** @type {Set<Attempt>} */
const underWay = new Set()

/** @type {<T>(host: Host, exec: Execution, plan: Plan, run: () => Promise<T>) => Promise<[T, boolean]>} */
export async function withholdingEscalation(host, exec, plan, run) {
  const attempt = { host, exec, plan, wasWithheld: false }
  underWay.add(attempt)
  return [await run().finally(() => underWay.delete(attempt)), attempt.wasWithheld]
}

/** @param {Approval} request */
export function withhold(request) {
  const askers = [...underWay].filter((attempt) => escalatesUnseen(request, attempt))
  for (const attempt of askers) attempt.wasWithheld = true
  return askers.length > 0
}

/** @type {(request: Approval, attempt: Attempt) => boolean} */
function escalatesUnseen(request, { host, exec, plan }) {
  const asker = running.getStore()
  const asksAsItsRoot = asker === exec && request.callId === exec.rootCallId
  if (!asksAsItsRoot && !isAbout(request, exec)) return false
  // Gateways repeat call ids, so it may be the real escalation of another call.
  if (asker && asker !== exec && isAbout(request, asker)) return false
  // A tool may also ask a question of its own. That passes only while the fields ask for nothing.
  const dshsWords = `escalate sandbox to ${plan.fields.sandbox_permissions}`
  return Boolean(
    plan.widens || plan.mode !== host.modeOf(exec) || request.reason?.startsWith(dshsWords),
  )
}

/** @type {(request: Approval, exec: Execution) => boolean} */
function isAbout({ agent, callId, toolName }, exec) {
  return (
    agent === exec.agent && (callId === undefined ? toolName === exec.name : callId === exec.callId)
  )
}
