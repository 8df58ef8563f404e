// Runs a command in a session's folder and sandbox, with no model. A call names a session, never a folder or a policy.
/** @import { Context, Operations, ShellProcess, Variables } from './types.js' */
import { rm } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { dialectOf, liveAgent, refusal, service } from './host.js'
import { withVariables } from './variables.js'

/**
 * @typedef {{ key: string, script: string, env?: Variables, limitMs: number }} Command
 * @typedef {{ exitCode: number, output: string, denied: boolean, timedOut: boolean, stopped: boolean }} Result
 * @typedef {{ sessionId: string, abort: AbortController, ended: boolean, result: Promise<Result> }} Run
 * @typedef {{ sessionId: string, command: Command, waitMs: number }} Args
 */

const KEPT_RESULTS = 256
const KEPT_BYTES = 32 << 10 // dshbridge takes the terminal escapes out, and then keeps half as much.
const LONGEST_TIMER = 2 ** 31 - 1
const STARTED = 'dshbridge-started'

/**
 * The runs by session and key, oldest first. They belong to the process, so that an upgrade of the companion loses none.
 * @type {Map<string, Run>}
 */
const runs = /** @type {any} */ (globalThis)[Symbol.for('dshbridge.runs.1')] ??= new Map()

/** @param {Context} ctx @returns {Operations<Args>} */
export function commandOperations(ctx) {
  /** @param {Args} a */
  const idOf = a => JSON.stringify([a.sessionId, a.command.key])
  return {
    shell: a => ({ dialect: dialectOf(service(ctx, 'shell')), mode: policyOf(ctx, a.sessionId).mode }),
    startCommand(a) {
      if (!runs.has(idOf(a))) begin(ctx, idOf(a), a.sessionId, a.command)
      return resultWithin(idOf(a), a.waitMs)
    },
    awaitCommand: a => resultWithin(idOf(a), a.waitMs),
    async stopCommands(a) {
      const running = [...runs.values()].filter(run => run.sessionId === a.sessionId && !run.ended)
      for (const run of running) run.abort.abort('stopped')
      await Promise.allSettled(running.map(run => run.result))
    },
  }
}

/** @param {Context} ctx @param {string} sessionId */
function policyOf(ctx, sessionId) {
  const { session } = liveAgent(ctx, sessionId)
  const policy = ctx.get('sandboxPolicy')?.resolve({ session })
  if (!policy) throw refusal('no-sandbox', 'this DSH has no sandbox policy')
  const wouldEscape = policy.mode !== 'danger-full-access' && service(ctx, 'shell').sandboxMode === undefined
  if (wouldEscape) throw refusal('no-sandbox', `this DSH's shell confines no command, and the session is ${policy.mode}`)
  return policy
}

/** @param {Context} ctx @param {string} id @param {string} sessionId @param {Command} command */
function begin(ctx, id, sessionId, command) {
  const abort = new AbortController()
  const limit = setTimeout(() => abort.abort('timedOut'), Math.min(command.limitMs || Infinity, LONGEST_TIMER)).unref()
  const run = { sessionId, abort, ended: false, result: execute(ctx, sessionId, command, abort.signal) }
  runs.set(id, run)
  run.result
    .catch(() => runs.delete(id)) // Nothing ran, so the key may be tried again.
    .finally(() => {
      clearTimeout(limit)
      run.ended = true
      const ended = [...runs].filter(([, other]) => other.ended)
      for (const [oldId] of ended.slice(0, -KEPT_RESULTS)) runs.delete(oldId)
    })
}

/** Gives null while the command runs. @param {string} id @param {number} waitMs */
async function resultWithin(id, waitMs) {
  const run = runs.get(id)
  if (!run) throw refusal('command-lost', 'DSH has restarted since the command began, so its result is unknown')
  return Promise.race([run.result, sleep(waitMs, null, { ref: false })])
}

/**
 * Fails only if the command never started.
 * @param {Context} ctx @param {string} sessionId @param {Command} command @param {AbortSignal} signal @returns {Promise<Result>}
 */
async function execute(ctx, sessionId, command, signal) {
  const shell = service(ctx, 'shell')
  const sandboxPolicy = policyOf(ctx, sessionId)
  const workdir = liveAgent(ctx, sessionId).session.header.cwd ?? sandboxPolicy.workspaceRoot
  // The first word tells a command that failed from a sandbox that did.
  const request = { command: `echo ${STARTED}; ${command.script}`, workdir, sandboxPolicy, signal, onExpiry: 'none' }
  const spec = shell.resolve(withVariables(request, command.env ?? {}, dialectOf(shell)))
  let child
  try {
    child = await (shell.execute ?? shell.start).call(shell, spec)
  } catch (error) {
    const { code, message } = Object(error)
    if (!signal.aborted) throw refusal(code === 'SANDBOX_UNAVAILABLE' ? 'no-sandbox' : 'not-started', message)
  }
  const { started, output } = child ? await collect(child, dialectOf(shell)) : { started: false, output: '' }
  if (!started && !signal.aborted) {
    throw refusal(child?.sandbox?.runnerFailed ? 'no-sandbox' : 'not-started', `no command can start in ${workdir}: ${output.trim()}`)
  }
  return {
    exitCode: signal.aborted ? -1 : child?.exitCode ?? -1,
    output,
    denied: child?.sandbox?.denied ?? false,
    timedOut: signal.reason === 'timedOut',
    stopped: signal.reason === 'stopped',
  }
}

/** Waits for a command to end, and gives the end of its output. @param {ShellProcess} child @param {string} dialect */
async function collect(child, dialect) {
  let started = false
  let tail = Buffer.alloc(0)
  const spills = new Set()
  const read = () => {
    const { delta, lossy, stdoutSpillPath, stderrSpillPath } = child.readOutput()
    const text = delta.replace(new RegExp(`^${STARTED}\r?\n`), '')
    started ||= lossy || text !== delta
    // DSH gives what is new on standard output, this heading, and what is new on standard error.
    tail = Buffer.concat([tail, Buffer.from(text.replace(/^\[stderr\]\n/m, ''))])
    tail = Buffer.from(tail.subarray(-KEPT_BYTES))
    spills.add(stdoutSpillPath).add(stderrSpillPath)
  }
  // In bash the script joins the two streams. PowerShell cannot, so reading often keeps them nearly in order.
  const reading = dialect === 'pwsh' ? setInterval(read, 20) : undefined
  await child.done
  clearInterval(reading)
  read()
  // DSH keeps up to 64 MB of a long output in a file, for an agent to read.
  await Promise.allSettled([...spills].filter(Boolean).map(file => rm(file)))
  return { started, output: tail.toString() }
}
