// Loads the companion into an imitation of a later DSH: one with a login, a subagent and tools that run in batches,
// without a plugin runner, and with a shell that confines nothing.
import assert from 'node:assert/strict'
import { createHmac } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'

const [module, home] = process.argv.slice(2)
const { apply } = await import(pathToFileURL(module))
const echo = { name: 'echo', [Symbol('cordis-host-runner.dynamic-tool')]: true }
const agents = [{ id: 'a', session: { header: { origin: 'subagent' } } }, { id: 'b', session: { header: {} } }, { id: 'ptc' }]
const toolsOf = agent => agent?.id === 'ptc' ? [{ name: 'run_code' }] : [{ name: 'bash' }, echo]
const executed = []
const services = {
  dshHomePath: (...segments) => join(home, ...segments),
  connection: { authenticatedUrl: base => `${base}/?token=t` },
  agents: { list: () => agents.slice(0, 2), get: id => agents.find(agent => agent.id === id) },
  sandboxPolicy: { resolve: () => ({ mode: 'workspace-write', workspaceRoot: home }) },
  shell: { resolve: request => request, execute: () => assert.fail('a command ran unconfined') },
  tools: {
    getAll: toolsOf,
    get: (name, agent) => toolsOf(agent).find(tool => tool.name === name),
    async execute({ calls, agent }) {
      executed.push(agent?.id)
      const resultOf = call => ({ isError: false, content: [call.type, call.name, JSON.parse(call.arguments).text] })
      return { results: calls.map(call => ({ callId: call.id, result: resultOf(call) })) }
    },
  },
}
const disposers = [], emit = process.emit
let route
const ctx = {
  webServer: { port: 7, register(added) { route = added; return () => { route = undefined } } },
  get: name => services[name],
  inject: (names, child) => names.every(name => ctx[name] ?? services[name]) && child(ctx),
  effect: start => disposers.push(start()),
}
apply(ctx)

const file = join(home, 'dshbridge', 'companion-7.json')
const { secret, launchUrl } = JSON.parse(readFileSync(file, 'utf8'))
assert.equal(launchUrl, 'http://127.0.0.1:7/?token=t')
assert.equal(route.auth, 'anonymous')

const call = (op, args = {}, remoteAddress = '127.0.0.1') => new Promise(resolve => {
  const body = Buffer.from(JSON.stringify({ op, args, limitMs: 60_000 }))
  const headers = { 'x-dshbridge-signature': createHmac('sha256', secret).update(body).digest('hex') }
  route.handler(
    Object.assign(Readable.from([body]), { method: 'POST', headers, socket: { remoteAddress, localAddress: '192.0.2.9' } }),
    { writeHead: status => ({ end: text => resolve(text ? JSON.parse(text) : status) }) })
})
for (const peer of ['::1', '::ffff:127.0.0.1', '192.0.2.9']) assert.ok((await call('ping', {}, peer)).value.name)
for (const peer of ['192.0.2.127', '::ffff:192.0.2.1', '::1:2', null]) assert.equal(await call('ping', {}, peer), 403)
assert.deepEqual((await call('sessions')).value, [{ id: 'a', origin: 'subagent' }, { id: 'b' }])
assert.equal((await call('plugins')).error.reason, 'unsupported')

for (const sessionId of ['b', 'ptc']) {
  const called = await call('callTool', { sessionId, tool: 'echo', input: { text: 'hi' } })
  assert.deepEqual(called.value, { isError: false, content: ['tool-call', 'echo', 'hi'] })
  assert.match((await call('callTool', { sessionId, tool: 'bash' })).error.message, /Those are: echo$/)
}
assert.deepEqual(executed, ['b', undefined])
assert.equal((await call('startCommand', { sessionId: 'b', command: { key: 'k', script: 'true' }, waitMs: 9000 })).error.reason, 'no-sandbox')

for (const dispose of disposers) dispose()
assert.deepEqual([route, existsSync(file), process.emit], [undefined, false, emit])
