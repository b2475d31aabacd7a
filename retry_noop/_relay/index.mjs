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
    const home = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh'
    const remedy = `Run retry-noop install again, with --dsh-home set to ${home}`
    writeSync(2, `retry-noop: its relay cannot be loaded: ${error} [modules-missing]. ${remedy}\n`)
  }
}
