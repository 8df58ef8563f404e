// Gives variables to the shell calls that agents make in a folder. Each folder's are a file, which outlasts a restart.
/** @import { Context, Operations, ShellRequest, TerminalRequest, Variables } from './types.js' */
import { createHash } from 'node:crypto'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { dialectOf, liveAgent, ownPath, refusal, service, writePrivate } from './host.js'

const VERSION = 1

/** @typedef {(name: string, quoted: string) => string} Assignment */

// DSH starts the sandbox's own program with the command's environment, where PATH or LD_PRELOAD could name a file that
// the agent wrote. So the variables travel as a script in this one, and the shell sets them once it is confined.
const CARRIER = 'DSHBRIDGE_VARIABLES'
const DIALECTS = {
  bash: {
    /** @param {string} value */
    quote: value => `'${value.replaceAll("'", "'\\''")}'`,
    /** @type {Assignment} */
    set: (name, quoted) => quoted === "''" ? `unset ${name}` : `export ${name}=${quoted}`,
    /** @type {Assignment} */
    before: (name, quoted) => `export ${name}=${quoted}"\${${name}:+:$${name}}"`,
    /** @type {Assignment} */
    after: (name, quoted) => `export ${name}="\${${name}:+$${name} }"${quoted}`,
    unpack: `eval "\${${CARRIER}-}"; unset ${CARRIER}`,
  },
  pwsh: {
    /** @param {string} value */
    quote: value => `'${value.replace(/['\u2018-\u201b]/g, '$&$&')}'`,
    /** @type {Assignment} */
    set: (name, quoted) => `$env:${name}=${quoted}`,
    /** @type {Assignment} */
    before: (name, quoted) => `$env:${name}=(${quoted} + ';' + $env:${name}).TrimEnd(';')`,
    /** @type {Assignment} */
    after: (name, quoted) => `$env:${name}=("$env:${name} " + ${quoted}).Trim()`,
    unpack: `Invoke-Expression $env:${CARRIER}; $env:${CARRIER}=$null`,
  },
}

/** @param {Context} ctx @returns {Operations<{ sessionId: string, env?: Variables }>} */
export function variableOperations(ctx) {
  const directory = ownPath(ctx, 'variables')
  /** @param {string} folder */
  const fileOf = folder => join(directory, `${createHash('sha256').update(folder).digest('hex')}.json`)

  ctx.inject(['agents', 'shell', 'subprocess'], child => {
    const agents = service(child, 'agents')
    const shell = service(child, 'shell')
    const dialect = dialectOf(shell)
    /** @param {string} [sessionId] */
    const variablesOf = (sessionId = '') => {
      const folder = agents.get(sessionId)?.session.header.cwd
      const stored = folder === undefined ? undefined : readStored(fileOf(folder))
      return stored?.version === VERSION ? stored.env : undefined
    }
    amendRequests(shell, 'resolve', (/** @type {ShellRequest} */ request) => {
      const hasItsOwn = request.env?.[CARRIER] !== undefined
      const variables = hasItsOwn ? undefined : variablesOf(request.sandboxPolicy?.sessionId)
      return variables ? withVariables(request, variables, dialect) : request
    })
    // The persistent bash of the preset minimal runs PROMPT_COMMAND before its first command.
    amendRequests(service(child, 'subprocess'), 'spawnTerminal', (/** @type {TerminalRequest} */ request) => {
      const variables = variablesOf(request.env?.DSH_SESSION_ID)
      if (!variables || !request.env?.PROMPT_COMMAND) return request
      const PROMPT_COMMAND = `${request.env.PROMPT_COMMAND}; ${DIALECTS.bash.unpack}`
      return { ...request, env: { ...request.env, PROMPT_COMMAND, [CARRIER]: assignments(variables, 'bash') } }
    })
  })

  return {
    setVariables({ sessionId, env }) {
      const folder = liveAgent(ctx, sessionId).session.header.cwd
      if (folder === undefined) throw refusal('no-folder', `session "${sessionId}" has no folder`)
      const file = fileOf(folder)
      const isLater = (readStored(file)?.version ?? VERSION) > VERSION
      if (isLater) throw refusal('too-new', `${file} is from a later dshbridge: upgrade this one`)
      if (!env) return rmSync(file, { force: true })
      assignments(env, 'bash') // Refuses a bad name now, and not at the agent's next call.
      writePrivate(file, JSON.stringify({ version: VERSION, folder, env }))
    },
  }
}

/** @param {ShellRequest} request @param {Variables} variables @param {keyof typeof DIALECTS} dialect @returns {ShellRequest} */
export function withVariables(request, variables, dialect) {
  const command = `${DIALECTS[dialect].unpack}; ${request.command}`
  return { ...request, command, env: { ...request.env, [CARRIER]: assignments(variables, dialect) } }
}

/**
 * The bridge does not know the shell's own values. So "before:PATH" puts a folder first in that list,
 * and "after:MAVEN_OPTS" adds an option to those that are there.
 * @param {Variables} variables @param {keyof typeof DIALECTS} dialect
 */
function assignments(variables, dialect) {
  const { quote, set, before, after } = DIALECTS[dialect]
  const lines = Object.entries(variables).map(([key, value]) => {
    const name = key.replace(/^(before|after):/, '')
    if (!/^[A-Za-z_]\w*$/.test(name)) throw refusal('invalid-variable', `"${name}" cannot name a variable: use letters, digits and _`)
    if (value.includes('\0')) throw refusal('invalid-variable', `the value of ${name} has a NUL character`)
    if (key === name) return set(name, quote(value))
    return (key.startsWith('before:') ? before : after)(name, quote(value))
  })
  return ['# PowerShell refuses an empty script.', ...lines].join('\n')
}

/** @param {string} file @returns {{ version: number, env: Variables } | undefined} */
function readStored(file) {
  try {
    return JSON.parse(readFileSync(file, 'utf8'))
  } catch {
    return undefined
  }
}

/**
 * Passes each request to a service's method through amend. An upgrade unloads the companion for some seconds, in which
 * agents go on working, so this stays until the next companion replaces it. Without the files it changes nothing.
 * @template Request @param {any} proxy @param {string} method @param {(request: Request) => Request} amend
 */
function amendRequests(proxy, method, amend) {
  const target = proxy[Symbol.for('cordis.original')] ?? proxy
  const original = Symbol.for(`dshbridge.original.${method}`)
  target[original] ??= target[method]
  if (!target[original]) return
  /** @param {Request} request @param {...unknown} rest */
  target[method] = function (request, ...rest) {
    return target[original].call(this, amend(request), ...rest)
  }
}
