/**
 * For a step whose failure must not cost DSH anything.
 * @param {() => unknown} action
 */
export function attempt(action) {
  try {
    action()
  } catch {
    // The caller does without it.
  }
}
