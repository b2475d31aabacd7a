// The entry module. A running DSH keeps this file across upgrades, so it does next to nothing.

/** @import { Config, Context } from './host/dsh.js' */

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
    const { mount } = await import(`../${config?.build}/mount.mjs`).catch(
      () => import('./mount.mjs'),
    )
    mount(ctx, { ...config })
  } catch (error) {
    writeSync(
      2,
      `retry-noop: its modules cannot be loaded: ${error} [modules-missing]. Run "retry-noop install" again.\n`,
    )
  }
}
