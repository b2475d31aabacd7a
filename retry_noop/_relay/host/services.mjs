// What DSH's services know of a call.

/** @import { Arguments, Context, Execution, Session } from './dsh.js' */

import { tmpdir } from 'node:os'

import { attempt } from '../attempt.mjs'

/**
 * @typedef {object} SandboxRequest
 * @property {Arguments} fields
 * @property {string} [mode] the mode that the call would run in
 * @property {boolean} [mayBeUnconfined] its tool may have a backend of its own, which ignores that mode
 */

/** @type {Map<string, 'shell' | 'fs'>} */
const BACKEND_OF = new Map([
  ['bash', 'shell'],
  ['pwsh', 'shell'],
  ['write', 'fs'],
  ['edit', 'fs'],
  ['apply_patch', 'fs'],
])
const FULL_ACCESS = 'danger-full-access'
const BACKENDS = /** @type {const} */ (['shell', 'fs'])

/**
 * Each look-up of a service goes through Cordis's slow proxies, so a call makes them once.
 * @type {WeakMap<Execution, ReturnType<typeof lookUpSandbox>>}
 */
const sandboxes = new WeakMap()

/**
 * @param {Context} root
 * @param {Execution} exec
 * @param {Arguments} fields
 * @param {(change: string) => void} standAside
 * @returns {SandboxRequest}
 */
export function describeRequest(root, exec, fields, standAside) {
  const mode = modeOf(root, exec, standAside)
  // A tool that lacks the fields either has no sandbox, or another plugin has only hidden them.
  const mayBeUnconfined = mode !== FULL_ACCESS && offersFields(root, exec) === false
  return { fields, mode, mayBeUnconfined }
}

/**
 * The mode that the call would run in.
 * @param {Context} root
 * @param {Execution} exec
 * @param {(change: string) => void} standAside
 */
export function modeOf(root, exec, standAside) {
  const modeIn = sandboxes.get(exec) ?? lookUpSandbox(root, exec)
  sandboxes.set(exec, modeIn)
  const mode = modeIn(exec.agent?.session)
  if (typeof mode === 'string') return mode

  // Another plugin's call may have a session that is none of DSH's, so only the default mode counts.
  const hasDefaultMode = typeof modeIn(undefined) === 'string'
  const hasSandbox = BACKENDS.some((name) => attempt(() => root.get(name)?.sandboxMode))
  if (hasSandbox && !hasDefaultMode) standAside("sandboxPolicy no longer tells a session's mode")
  return undefined
}

/**
 * @param {Context} root
 * @param {Execution} exec
 * @returns {(session: Session | undefined) => unknown}
 */
function lookUpSandbox(root, exec) {
  // A DSH with no sandbox keeps a mode for its sessions, but confines nothing.
  const isUnconfined = attempt(
    () => backendIsOpen(root, exec) && offersFields(root, exec) === false,
  )
  if (isUnconfined) return () => FULL_ACCESS
  const policy = attempt(() => root.get('sandboxPolicy'))
  return (session) => attempt(() => policy?.resolve({ session }).mode)
}

/**
 * Whether DSH's backend for this tool has no sandbox. Any other tool may use either backend.
 * @param {Context} root
 * @param {Execution} exec
 */
function backendIsOpen(root, exec) {
  const ownBackend = BACKEND_OF.get(exec.name)
  const names = ownBackend ? [ownBackend] : BACKENDS
  return names.every((name) => {
    const backend = root.get(name)
    return backend && !backend.sandboxMode
  })
}

/**
 * @param {Context} root
 * @param {Execution} exec
 */
export function isUnderAutoReview(root, exec) {
  return attempt(() => root.get('permissionPresets')?.current(exec.agent?.session)) === 'auto'
}

/**
 * Where a session may write, if it is confined. Its workspace comes first.
 * @param {Context} root
 * @param {Session | undefined} session
 * @param {(change: string) => void} standAside
 */
export function writableFolders(root, session, standAside) {
  const policy = attempt(() => root.get('sandboxPolicy')?.resolve({ session }))
  // A read-only session counts, since an earlier one may have written to its workspace.
  if (!policy || policy.mode === FULL_ACCESS) return []
  const { workspaceRoot, additionalWritableRoots = [] } = policy
  if (typeof workspaceRoot === 'string')
    return [workspaceRoot, ...additionalWritableRoots, '/tmp', tmpdir()]
  standAside("sandboxPolicy no longer tells a session's workspace")
  return []
}

/** @param {Context} root */
export function agentsAtWork(root) {
  return attempt(() => [...(root.get('agents')?.list() ?? [])]) ?? []
}

/**
 * DSH's tools offer the fields only if their backend has a sandbox.
 * @param {Context} root
 * @param {Execution} exec
 */
export function offersFields(root, exec) {
  // Inside `run_code`, a later DSH's `tools.get` finds no other tool. Earlier ones have no `definition`.
  const tool = attempt(() => exec.definition ?? root.get('tools')?.get(exec.name, exec.agent))
  const properties = tool?.parameters?.properties
  return properties && 'sandbox_permissions' in properties
}
