// Adds the companion's route to DSH's web server, and publishes the file by which dshbridge finds it.
/** @import { Context } from './types.js' */
import { randomBytes } from 'node:crypto'
import { readFileSync, rmSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { commandOperations } from './commands.js'
import { origin, ownPath, writePrivate } from './host.js'
import { serve } from './serve.js'
import { sessionOperations } from './sessions.js'
import { variableOperations } from './variables.js'

const VERSION = 1
const name = basename(dirname(fileURLToPath(import.meta.url)))
const full = !name.startsWith('dshbridge-companion-commands-')
const plugins = full ? await import('./plugins.js') : undefined
const login = full ? await import('./login.js') : undefined

/** @param {Context} ctx */
export function start(ctx) {
  const secret = randomBytes(32).toString('hex')
  const { port } = ctx.webServer
  const file = ownPath(ctx, `companion-${port}.json`)
  const started = Date.now()
  let published = ''
  const publish = () => {
    const launchUrl = login?.launchUrl(ctx)
    const text = JSON.stringify({ version: VERSION, port, origin: origin(ctx), pid: process.pid, started, secret, launchUrl })
    if (text === published) return
    writePrivate(file, text)
    published = text
  }
  const ops = {
    ping() {
      publish() // DSH's login may have loaded after the companion.
      return { name }
    },
    ...commandOperations(ctx),
    ...variableOperations(ctx),
    ...sessionOperations(ctx),
    ...plugins?.pluginOperations(ctx),
  }

  ctx.effect(() => ctx.webServer.register({
    kind: 'exact', path: '/dshbridge/rpc', auth: 'anonymous',
    handler(req, res) { serve(req, res, secret, ops).catch(() => res.destroy()) },
  }))
  ctx.effect(() => {
    publish()
    return () => {
      try {
        if (readFileSync(file, 'utf8') === published) rmSync(file)
      } catch { /* A file left behind fails its ping and is skipped. */ }
    }
  })
}
