// What the other files need of DSH. Services are looked up for each call, so a DSH that lacks one still boots.
/** @import { Context, Services } from './types.js' */
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** An error whose reason dshbridge can test. @param {string} reason @param {string} message */
export function refusal(reason, message) {
  return Object.assign(new Error(message), { reason })
}

/** @template {keyof Services} K @param {Context} ctx @param {K} name */
export function service(ctx, name) {
  const found = ctx.get(name)
  if (!found) throw refusal('unsupported', `this DSH has no ${name} service`)
  return found
}

/** @param {Context} ctx @param {string} sessionId */
export function liveAgent(ctx, sessionId) {
  const found = service(ctx, 'agents').get(sessionId)
  if (!found) throw refusal('session-not-live', `session "${sessionId}" is not live`)
  return found
}

/** @param {Services['shell']} shell @returns {'pwsh' | 'bash'} */
export function dialectOf(shell) {
  return 'pwshPath' in shell ? 'pwsh' : 'bash'
}

/** Where a program on this machine reaches DSH. @param {Context} ctx */
export function origin(ctx) {
  const { protocol = 'http:', host = '127.0.0.1', port } = ctx.webServer
  const address = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host
  return `${protocol}//${address.includes(':') ? `[${address}]` : address}:${port}`
}

/** A path in the companion's folder of DSH's home. @param {Context} ctx @param {string} name */
export function ownPath(ctx, name) {
  return service(ctx, 'dshHomePath')('dshbridge', name)
}

/** Replaces a file in one step. Only the user can read it. @param {string} file @param {string} text */
export function writePrivate(file, text) {
  const temporary = `${file}.${process.pid}.tmp`
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  writeFileSync(temporary, text, { mode: 0o600 })
  renameSync(temporary, file)
}
