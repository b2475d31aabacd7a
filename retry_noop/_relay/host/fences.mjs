// Where this DSH's confined sessions may write. Code from there must never run outside the sandbox.

/** @import { Context, Session } from './dsh.js' */

import { homedir, tmpdir } from 'node:os'

import { attempt } from '../attempt.mjs'
import { isInside } from '../paths.mjs'
import { FULL_ACCESS } from './services.mjs'

/**
 * A folder stays on the list when its session has ended or has another mode, as its files stay too.
 * @param {Context} root
 * @param {(change: string) => void} standAside
 */
export function watchFences(root, standAside) {
  /** @type {Set<string>} */
  const writableFolders = new Set()

  /** @param {Session | undefined} session one that is at work */
  function noteSession(session) {
    const policy = attempt(() => root.get('sandboxPolicy')?.resolve({ session }))
    // A read-only session counts, since an earlier one may have written to its workspace.
    if (!policy || policy.mode === FULL_ACCESS) return
    const { workspaceRoot, additionalWritableRoots = [] } = policy
    if (typeof workspaceRoot !== 'string') {
      standAside("sandboxPolicy no longer tells a session's workspace")
      return
    }

    const folders = [workspaceRoot, ...additionalWritableRoots, '/tmp', tmpdir()]
    if (folders.every((folder) => writableFolders.has(folder))) return
    // Such a model can already change DSH's own plugins, and there is no safe place left.
    if (isInside(homedir(), workspaceRoot)) return
    for (const folder of folders) writableFolders.add(folder)
  }

  for (const agent of attempt(() => root.get('agents')?.list()) ?? []) noteSession(agent.session)
  return { writableFolders, noteSession }
}
