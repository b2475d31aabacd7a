// No gate saw the fields of a first attempt, so that attempt may never win an escalation.
// The invariants are listed in call.mjs.

/** @import { Host } from '../host/connect.mjs' */
/** @import { Approval, Execution } from '../host/dsh.js' */
/** @import { Plan } from './trips.mjs' */

import { runningCall } from '../host/arguments.mjs'

/** @typedef {{ host: Host, exec: Execution, plan: Plan, wasEscalationCancelled: boolean }} Attempt */

/** @type {Set<Attempt>} the first attempts whose tool has not returned yet */
const underWay = new Set()

/**
 * Runs a first attempt. Until it returns, `mustCancel` says yes to its requests to escalate.
 * @template T
 * @param {Host} host
 * @param {Execution} exec
 * @param {Plan} plan
 * @param {() => Promise<T>} runTool
 */
export async function withholdingEscalation(host, exec, plan, runTool) {
  const attempt = { host, exec, plan, wasEscalationCancelled: false }
  // Invariant 2: this comes before the tool, so that none of its requests is overlooked.
  underWay.add(attempt)
  try {
    const firstAttempt = await runTool()
    return { firstAttempt, wasEscalationCancelled: attempt.wasEscalationCancelled }
  } finally {
    underWay.delete(attempt)
  }
}

/**
 * join.mjs asks this of every request for approval. On a yes it answers `cancelled`, ahead of the
 * user and of every other plugin.
 * @param {Approval} request
 */
export function mustCancel(request) {
  // Invariant 2: a first attempt's request to escalate reaches nobody who could grant it.
  const askers = [...underWay].filter(
    (attempt) => comesFrom(request, attempt.exec) && mightBeEscalation(request, attempt),
  )
  for (const attempt of askers) attempt.wasEscalationCancelled = true
  return askers.length > 0
}

/**
 * @param {Approval} request
 * @param {Execution} exec
 */
function comesFrom(request, exec) {
  // The call whose tool is making this request, if it is one that we follow.
  const asker = runningCall.getStore()
  // A call made by a `run_code` program may put the program's call id on its request.
  if (asker === exec && request.callId === exec.rootCallId) return true
  // Two calls may have one id. If the other one is asking, its request is its own.
  if (asker && asker !== exec && isAbout(request, asker)) return false
  return isAbout(request, exec)
}

/**
 * Not every request is an escalation: a tool may ask "Overwrite?".
 * @param {Approval} request
 * @param {Attempt} attempt
 */
function mightBeEscalation(request, { host, exec, plan }) {
  const fieldsAskForMore = Boolean(plan.asksForMore)
  const modeHasChanged = host.modeOf(exec) !== plan.mode
  const dshsWords = `escalate sandbox to ${plan.fields.sandbox_permissions}`
  const isWordedAsEscalation = Boolean(request.reason?.startsWith(dshsWords))
  // Invariant 2: any one of these signs is enough.
  return fieldsAskForMore || modeHasChanged || isWordedAsEscalation
}

/**
 * @param {Approval} request
 * @param {Execution} exec
 */
function isAbout(request, exec) {
  if (request.agent !== exec.agent) return false
  if (request.callId === undefined) return request.toolName === exec.name
  return request.callId === exec.callId
}
