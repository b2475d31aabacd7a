// The plugin can be mounted more than once, even from two releases. Only one mount acts.

/** @import { Dispose } from './host/dsh.js' */

/**
 * @typedef {object} Mount
 * @property {boolean} sdk
 * @property {() => void} offerCommand
 */

/** @typedef {{ mounts: Mount[], claimed: WeakSet<object>, withdrawCommand?: Dispose }} Shared */

const scope = /** @type {Record<symbol, Shared>} */ (/** @type {unknown} */ (globalThis))
const KEY = Symbol.for('retry-noop')
scope[KEY] ??= { mounts: [], claimed: new WeakSet() }

/** Other releases read this object too: add to it, never change it. */
export const shared = scope[KEY]

/** The program's own `dsh_patch` wins over the home's `install`; among equals, the latest. */
export function activeMount() {
  return shared.mounts.findLast((mount) => mount.sdk) ?? shared.mounts.at(-1)
}

/**
 * @param {Mount} mount
 * @returns {Dispose}
 */
export function addMount(mount) {
  shared.mounts.push(mount)
  activeMount()?.offerCommand()
  return () => {
    shared.mounts = shared.mounts.filter((other) => other !== mount)
    activeMount()?.offerCommand()
  }
}

/**
 * The loop guard. True only the first time that any mount asks about this call.
 * @param {object} exec
 */
export function claim(exec) {
  // Invariant 3: of two mounts, only one may retry a call.
  if (shared.claimed.has(exec)) return false
  shared.claimed.add(exec)
  return true
}
