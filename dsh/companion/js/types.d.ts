// The parts of DSH that the companion uses. An optional member is one that some versions lack.
import type { IncomingMessage, ServerResponse } from 'node:http'

export type Operations<Args = any> = Record<string, (args: Args, signal: AbortSignal) => unknown>
export type Variables = Record<string, string>

export interface Session { header: { origin?: string, cwd?: string } }
export interface Agent { id: string, session: Session }
export interface Selection { provider: string, model: string, reasoningEffort?: string }
export interface ToolResult { isError: boolean, content: unknown[], error?: { info?: { code?: string } } }

export interface SandboxPolicy { mode: string, workspaceRoot: string, sessionId?: string }
export interface ShellRequest { command: string, env?: Variables, sandboxPolicy?: SandboxPolicy }
export interface TerminalRequest { env?: Variables }
export interface ShellProcess {
  done: Promise<void>
  exitCode: number | null
  sandbox?: { denied: boolean, runnerFailed?: boolean }
  readOutput(): { delta: string, lossy: boolean, stdoutSpillPath?: string, stderrSpillPath?: string }
}

export interface Terminals {
  list(agent: Agent): { sessionId: string }[]
  kill(agent: Agent, id: string, reason: string): Promise<unknown>
}

export interface Services {
  agents: { list(): Agent[], get(id: string): Agent | undefined }
  agentPresets: {
    standingKeyFor?(preset: string): Promise<unknown>
    serviceFor?(agent: Agent, name: 'terminals'): Terminals | undefined
  }
  connection: { authenticatedUrl?(base: string): string }
  cordisInspect: {
    list(): { platform: string }[]
    query(platform: string, provider: string, method: string, input: unknown, agent: Agent, signal: AbortSignal): Promise<unknown>
  }
  dshHomePath(...segments: string[]): string
  dynamicCordisRunner: {
    listPlugins(agent: Agent): { pluginId: string }[]
    inspectPlugin(agent: Agent, pluginId: string): { pluginId: string }
    inspectPackage(agent: Agent, pluginId: string, packageId: string): unknown
    define(request: object): unknown
    run(agent: Agent, pluginId: string, packageId: string, mode: string): Promise<unknown>
    stop(agent: Agent, pluginId: string): Promise<unknown>
    undefine(agent: Agent, pluginId: string): Promise<unknown>
  }
  jobs: {
    list(owner: Agent | string): { id: string }[]
    kill(id: string, owner: Agent | string, reason: string): unknown
    wait(id: string, timeoutMs: number, owner: Agent | string): Promise<unknown>
  }
  llm: { listModels(provider: string): Promise<{ id: string }[]>, resolveCallConfig(wanted: Selection): Promise<Selection> }
  sandboxPolicy: { resolve(request: { session: Session }): SandboxPolicy }
  sessionController: {
    resolveAgent(id: string): Promise<unknown>
    agents?: { selectForNextRequest?(agent: Agent, selection: Selection): void }
  }
  shell: {
    /** Undefined in a shell that confines nothing. */
    sandboxMode?: string
    resolve(request: ShellRequest): object
    /** Replaces `start` from DSH 0.1.7. */
    execute?(spec: object): Promise<ShellProcess>
    start(spec: object): ShellProcess | Promise<ShellProcess>
  }
  subprocess: { spawnTerminal?(request: TerminalRequest): unknown }
  tools: {
    schemas?(agent?: Agent): { name: string }[]
    getAll?(agent?: Agent): Iterable<{ name: string }>
    get(name: string, agent?: Agent): object | undefined
    execute(request: object): Promise<ToolResult | { results: { result: ToolResult }[] }>
  }
}

export interface Context {
  webServer: {
    port: number
    host?: string
    protocol?: string
    register(route: { kind: 'exact', path: string, auth: 'anonymous', handler(req: IncomingMessage, res: ServerResponse): void }): () => void
  }
  get<K extends keyof Services>(name: K): Services[K] | undefined
  inject(names: string[], child: (ctx: Context) => void): unknown
  effect(start: () => () => void): unknown
  emit(...args: unknown[]): void
}
