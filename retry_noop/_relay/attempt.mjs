/**
 * For a step whose failure must not cost DSH anything: the caller does without it.
 * @template T
 * @param {() => T} action
 */
export function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}
