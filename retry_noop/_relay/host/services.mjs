// What DSH's services know of a call.

/** @import { Arguments, Confine, Context, Execution, Sandbox, Session } from './dsh.js' */

import { tmpdir } from 'node:os'

import { attempt } from '../attempt.mjs'
import contract from '../contract.json' with { type: 'json' }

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
const FULL_ACCESS = contract.modes.at(-1)
const BACKENDS = /** @type {const} */ (['shell', 'fs'])

/**
 * @param {Context} root
 * @param {(change: string) => void} standAside
 */
export function servicesOf(root, standAside) {
  /**
   * Each look-up of a service goes through Cordis's slow proxies, so a call makes them once.
   * @type {WeakMap<Execution, ReturnType<typeof lookUpSandbox>>}
   */
  const sandboxes = new WeakMap()

  /**
   * @param {Execution} exec
   * @param {Arguments} fields
   * @returns {SandboxRequest}
   */
  function describeRequest(exec, fields) {
    const mode = modeOf(exec)
    // A tool that lacks the fields either has no sandbox, or another plugin has only hidden them.
    const mayBeUnconfined = mode !== FULL_ACCESS && offersFields(exec) === false
    return { fields, mode, mayBeUnconfined }
  }

  /** @param {Execution} exec Returns the mode that it would run in. */
  function modeOf(exec) {
    const modeIn = sandboxes.get(exec) ?? lookUpSandbox(exec)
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
   * @param {Execution} exec
   * @returns {(session: Session | undefined) => unknown}
   */
  function lookUpSandbox(exec) {
    // A DSH with no sandbox keeps a mode for its sessions, but confines nothing.
    const isUnconfined = attempt(() => backendIsOpen(exec) && offersFields(exec) === false)
    if (isUnconfined) return () => FULL_ACCESS
    const policy = attempt(() => root.get('sandboxPolicy'))
    return (session) => attempt(() => policy?.resolve({ session }).mode)
  }

  /** @param {Execution} exec A tool that is not DSH's own may use either backend. */
  function backendIsOpen(exec) {
    const ownBackend = BACKEND_OF.get(exec.name)
    const names = ownBackend ? [ownBackend] : BACKENDS
    return names.every((name) => {
      const backend = root.get(name)
      return backend && !backend.sandboxMode
    })
  }

  /** @param {Execution} exec DSH's tools offer the fields only if their backend has a sandbox. */
  function offersFields(exec) {
    // Inside `run_code`, a later DSH's `tools.get` finds no other tool. Earlier ones have no `definition`.
    const tool = attempt(() => exec.definition ?? root.get('tools')?.get(exec.name, exec.agent))
    const properties = tool?.parameters?.properties
    return properties && 'sandbox_permissions' in properties
  }

  /** @param {Execution} exec */
  function isUnderAutoReview(exec) {
    return attempt(() => root.get('permissionPresets')?.current(exec.agent?.session)) === 'auto'
  }

  /** @param {Session | undefined} session If it is confined, its workspace comes first. */
  function writableFolders(session) {
    const policy = attempt(() => root.get('sandboxPolicy')?.resolve({ session }))
    // A read-only session counts, since an earlier one may have written to its workspace.
    if (!policy || policy.mode === FULL_ACCESS) return []
    const { workspaceRoot, additionalWritableRoots = [] } = policy
    if (typeof workspaceRoot === 'string') {
      return [workspaceRoot, ...additionalWritableRoots, '/tmp', tmpdir()]
    }
    standAside("sandboxPolicy no longer tells a session's workspace")
    return []
  }

  /** @type {Confine} */
  async function confine(argv, policy) {
    const sandbox = root.get('sandbox')
    if (!sandbox) throw new Error('this DSH has no sandbox')
    if (mayBeRemote(sandbox)) throw new Error("DSH's sandbox is on another machine")
    const answer = sandbox.confine(argv, policy)
    // Another plugin's provider may never answer.
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(new Error("DSH's sandbox did not answer"))
      setTimeout(giveUp, contract.patienceSeconds * 1000).unref()
      Promise.resolve(answer).then(resolve, reject)
    })
  }

  /**
   * Its answer would be a command of the other machine's choosing, which we would run here.
   * @param {Sandbox} sandbox
   */
  function mayBeRemote({ constructor: provider }) {
    const needsSsh = JSON.stringify(provider?.inject ?? []).includes('"ssh"')
    return needsSsh || (Boolean(root.get('ssh')) && provider?.name !== 'LocalSandboxProvider')
  }

  function agents() {
    return attempt(() => [...(root.get('agents')?.list() ?? [])]) ?? []
  }

  return {
    describeRequest,
    modeOf,
    offersFields,
    isUnderAutoReview,
    writableFolders,
    confine,
    agents,
  }
}
