// The one way to reach the user when nobody has asked. It shows in the terminal that started DSH.

import { writeSync } from 'node:fs'

import { attempt } from '../attempt.mjs'

/** @param {string} words */
export function tellStderr(words) {
  const line = `retry-noop: ${words.replace(/\p{C}/gu, ' ')}\n`
  // Not process.stderr, whose errors come later and would end DSH.
  attempt(() => writeSync(2, line))
}
