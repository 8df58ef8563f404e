// The dshbridge companion: a plugin that does for dshbridge what DSH's web API cannot.
// A throw in this file would end DSH at boot, so the rest is loaded where an error is only logged.
const companion = await import('./start.js').catch(error => console.error('[dshbridge] the companion is damaged:', error))

/** @param {import('./types.js').Context} ctx */
export function apply(ctx) {
  if (companion) ctx.inject(['webServer'], companion.start)
}
