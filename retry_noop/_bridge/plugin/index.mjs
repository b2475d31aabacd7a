// The plugin that DSH loads. A running DSH keeps this file across upgrades, so it does next to nothing.

/** @import { Config, Context } from './dsh.js' */

import { writeSync } from 'node:fs'

export const name = 'retry-noop'

/**
 * @param {Context} ctx
 * @param {Config | null} [config]
 */
export async function apply(ctx, config) {
  try {
    // When DSH 0.2 reloads a row, it heeds a new config but not a new file name.
    /** @type {typeof import('./mount.mjs')} */
    const { mount } = await import(`../${config?.build}/mount.mjs`).catch(() => import('./mount.mjs'))
    // A plugin that exports `inject` stops the boot of a profile without that service.
    ctx.inject(['tools'], (scope) => mount(scope, { ...config }))
  } catch (error) {
    writeSync(2, `retry-noop: its modules cannot be loaded: ${error} [modules-missing]. Run "retry-noop install" again.\n`)
  }
}
