// Finds DSH's login. Only the full companion has this file.
import { origin } from './host.js'

/** The URL that logs in to this DSH, if it has a login. @param {import('./types.js').Context} ctx */
export function launchUrl(ctx) {
  const base = origin(ctx)
  try {
    const url = ctx.get('connection')?.authenticatedUrl?.(base)
    if (typeof url === 'string') return url
    /** @type {{ url: string }[]} */
    const entries = []
    ctx.emit(ctx.webServer, 'webserver/entry-url', base, entries)
    return entries.find(entry => /[?&]token=/.test(entry.url))?.url
  } catch {
    return undefined
  }
}
