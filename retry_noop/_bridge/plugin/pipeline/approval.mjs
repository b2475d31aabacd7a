// No gate saw the fields of a first attempt, so that attempt may never win an escalation.

/** @import { Approval, Execution } from '../dsh.js' */
/** @import { Plan } from './trips.mjs' */

import { running } from './fields.mjs'

/**
 * @param {Approval} request
 * @param {Execution} exec a call on its first attempt
 * @param {Plan} plan
 * @param {string | undefined} mode the session's, now
 */
export function escalatesUnseen(request, exec, plan, mode) {
  const asker = running.getStore()
  const asksAsItsRoot = asker === exec && request.callId === exec.rootCallId
  if (!asksAsItsRoot && !isAbout(request, exec)) return false
  // Gateways repeat call ids, so it may be the real escalation of another call.
  if (asker && asker !== exec && isAbout(request, asker)) return false
  // A tool may also ask a question of its own. That passes only while the fields ask for nothing.
  const dshsWords = `escalate sandbox to ${plan.fields.sandbox_permissions}`
  return Boolean(plan.widens || plan.mode !== mode || request.reason?.startsWith(dshsWords))
}

/**
 * @param {Approval} request
 * @param {Execution} exec
 */
function isAbout({ agent, callId, toolName }, exec) {
  return agent === exec.agent && (callId === undefined ? toolName === exec.name : callId === exec.callId)
}
