// What DSH's services know of a call.

/** @import { Arguments, Context, Execution, Session } from './dsh.js' */

import { attempt } from '../attempt.mjs'

/**
 * A call's fields, and the mode that it would run in.
 * @typedef {{ fields: Arguments, mode?: string }} SandboxRequest
 */

/**
 * Each look-up of a service goes through Cordis's slow proxies, so a call makes them once.
 * @type {WeakMap<Execution, (session?: Session) => unknown>}
 */
const resolvers = new WeakMap()

/**
 * The mode that the call would run in.
 * @param {Context} root
 * @param {Execution} exec
 * @param {(change: string) => void} standAside
 */
export function modeOf(root, exec, standAside) {
  const resolve = resolvers.get(exec) ?? resolverFor(root, exec)
  resolvers.set(exec, resolve)
  const mode = resolve(exec.agent?.session)
  if (typeof mode === 'string') return mode
  // Another plugin's call may have a session that is none of DSH's.
  const isLost =
    typeof resolve() !== 'string' && attempt(() => backends(root).includes('sandboxed'))
  if (isLost) standAside("sandboxPolicy no longer tells a session's mode")
  return undefined
}

/**
 * @param {Context} root
 * @param {Execution} exec
 * @returns {(session?: Session) => unknown}
 */
function resolverFor(root, exec) {
  // A DSH with no sandbox keeps a mode for its sessions, but confines nothing.
  if (attempt(() => backends(root).includes('open') && offersFields(root, exec) === false))
    return () => 'danger-full-access'
  const policy = attempt(() => root.get('sandboxPolicy'))
  return (session) => attempt(() => policy?.resolve({ session }).mode)
}

/**
 * @param {Context} root
 * @param {Execution} exec
 */
export function isUnderAutoReview(root, exec) {
  return attempt(() => root.get('permissionPresets')?.current(exec.agent?.session)) === 'auto'
}

/**
 * @param {Context} root
 * @returns {WeakSet<object>}
 */
export function agentsAtWork(root) {
  return attempt(() => new WeakSet(root.get('agents')?.list())) ?? new WeakSet()
}

/**
 * DSH's tools offer the fields only if their backend has a sandbox.
 * @param {Context} root
 * @param {Execution} exec
 */
export function offersFields(root, exec) {
  const properties = attempt(
    () => root.get('tools')?.get(exec.name, exec.agent)?.parameters.properties,
  )
  return properties && 'sandbox_permissions' in properties
}

/** @param {Context} root */
function backends(root) {
  return [root.get('shell'), root.get('fs')].map(
    (backend) => backend && (backend.sandboxMode ? 'sandboxed' : 'open'),
  )
}
