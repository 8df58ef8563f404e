// Relays a fixed list of calls to DSH's dynamic plugin runner. Only the full companion has this file.
/** @import { Agent, Context, Operations, Services, ToolResult } from './types.js' */
import { randomUUID } from 'node:crypto'
import { liveAgent, refusal, service } from './host.js'

/**
 * @typedef {{ sessionId: string, pluginId: string, packageId: string, mode: string, definition: object,
 *   platform: string, provider: string, method: string, input?: unknown, tool: string }} Args
 */

// DSH's plugin runner lets a plugin register only tools that it has marked with a symbol of this description.
const PLUGIN_TOOL = 'cordis-host-runner.dynamic-tool'

/** @param {Context} ctx @returns {Operations<Args>} */
export function pluginOperations(ctx) {
  const uncaught = containErrors(ctx)
  const runner = () => service(ctx, 'dynamicCordisRunner')
  /** @param {Args} args */
  const agent = args => liveAgent(ctx, args.sessionId)
  const inspector = async () => {
    const inspect = service(ctx, 'cordisInspect')
    // The host's providers appear once the `cordis` preset has been mounted.
    if (!inspect.list().some(row => row.platform === 'host')) await ctx.get('agentPresets')?.standingKeyFor?.('cordis')
    return inspect
  }
  /** @param {{ pluginId: string }} plugin */
  const withError = plugin => ({ ...plugin, uncaughtError: uncaught.get(plugin.pluginId) })
  return {
    sessions: () => service(ctx, 'agents').list().map(({ id, session }) => ({ id, origin: session?.header?.origin })),
    plugins: a => runner().listPlugins(agent(a)).map(withError),
    plugin: a => withError(runner().inspectPlugin(agent(a), a.pluginId)),
    package: a => runner().inspectPackage(agent(a), a.pluginId, a.packageId),
    providers: async () => (await inspector()).list(),
    query: async (a, signal) => (await inspector()).query(a.platform, a.provider, a.method, a.input, agent(a), signal),
    define: a => runner().define({ ...a.definition, sessionId: agent(a).id }),
    run(a) {
      uncaught.set(a.pluginId, '')
      return runner().run(agent(a), a.pluginId, a.packageId, a.mode)
    },
    stop: a => runner().stop(agent(a), a.pluginId),
    undefine: a => runner().undefine(agent(a), a.pluginId),
    callTool: (a, signal) => callTool(service(ctx, 'tools'), a.tool, a.input ?? {}, agent(a), signal),
  }
}

/**
 * Runs a dynamic plugin's tool, and no other.
 * @param {Services['tools']} tools @param {string} name @param {unknown} input @param {Agent} owner @param {AbortSignal} signal
 */
async function callTool(tools, name, input, owner, signal) {
  // An agent in code mode sees only run_code, or is refused every direct call. The host's own view has the tool then.
  for (const agent of [owner, undefined]) {
    if (!isPluginTool(tools.get(name, agent))) continue
    const result = await execute(tools, name, input, agent, signal)
    const refusedToAgent = agent && result.error?.info?.code === 'UNKNOWN_TOOL'
    if (!refusedToAgent) return { isError: result.isError, content: result.content }
  }
  const names = new Set([owner, undefined].flatMap(agent => pluginToolNames(tools, agent)))
  throw refusal('not-a-plugin-tool', `"${name}" is no tool of a running dynamic plugin. Those are: ${[...names].join(', ') || 'none'}`)
}

/** @param {object | undefined} tool */
function isPluginTool(tool) {
  return Object.getOwnPropertySymbols(tool ?? {}).some(mark => mark.description === PLUGIN_TOOL)
}

/** DSH 0.2.3 replaced `schemas` by `getAll`. @param {Services['tools']} tools @param {Agent} [agent] */
function pluginToolNames(tools, agent) {
  const all = tools.getAll?.(agent) ?? tools.schemas?.(agent) ?? []
  return [...all].map(tool => tool.name).filter(name => isPluginTool(tools.get(name, agent)))
}

/**
 * Up to DSH 0.2.1 `execute` takes one call, and later a batch. Nothing tells which, and a second try could run the tool twice.
 * So the request has both shapes, and each DSH reads the keys that it knows.
 * @param {Services['tools']} tools @param {string} name @param {unknown} input @param {Agent | undefined} agent @param {AbortSignal} signal
 * @returns {Promise<ToolResult>}
 */
async function execute(tools, name, input, agent, signal) {
  const callId = `dshbridge-${randomUUID()}`
  const calls = [{ type: 'tool-call', id: callId, name, arguments: JSON.stringify(input) }]
  const reply = await tools.execute({ name, arguments: input, callId, calls, agent, signal })
  return 'results' in reply ? reply.results[0].result : reply
}

/**
 * DSH exits on any error that nobody catches. This notes, instead, the ones that come from the code of a plugin
 * in the returned map. It wraps `emit` because no listener can keep an event from DSH's own.
 * @param {Context} ctx
 */
function containErrors(ctx) {
  /** @type {Map<string, string>} */
  const uncaught = new Map()
  ctx.effect(() => {
    const emitter = /** @type {import('node:events').EventEmitter} */ (process)
    const { emit } = emitter
    /** @param {string | symbol} event @param {...any} args */
    const filter = (event, ...args) => {
      if (event === 'unhandledRejection' || event === 'uncaughtException') {
        const stack = String(args[0]?.stack)
        const pluginId = [...uncaught.keys()].find(id => stack.includes(`cordis-dyn-${id}.js`))
        if (pluginId) {
          uncaught.set(pluginId, stack)
          console.error(`[cordis:${pluginId}] uncaught`, stack)
          return true
        }
      }
      return emit.call(emitter, event, ...args)
    }
    emitter.emit = filter
    return () => {
      uncaught.clear()
      if (emitter.emit === filter) emitter.emit = emit
    }
  })
  return uncaught
}
