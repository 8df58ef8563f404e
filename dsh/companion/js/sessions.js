// Stops a session's jobs and persistent shells, and chooses its model.
/** @import { Context, Operations, Selection } from './types.js' */
import { liveAgent, refusal, service } from './host.js'

const REASON = 'stopped through dshbridge'
const JOB_END_MS = 5000

/** @param {Context} ctx @returns {Operations<{ sessionId: string, jobId: string, selection: Selection }>} */
export function sessionOperations(ctx) {
  return {
    killJob: a => killJob(ctx, a.sessionId, a.jobId),
    closeShells: a => closeShells(ctx, a.sessionId),
    selectModel: a => selectModel(ctx, a.sessionId, a.selection),
  }
}

/** @param {Context} ctx @param {string} sessionId @param {string} jobId */
async function killJob(ctx, sessionId, jobId) {
  const jobs = service(ctx, 'jobs')
  // From DSH 0.1.7 a job's owner is a session's id, and before that its agent.
  const ownedById = jobs.list(sessionId).some(job => job.id === jobId)
  const owner = ownedById ? sessionId : liveAgent(ctx, sessionId)
  jobs.kill(jobId, owner, REASON)
  // DSH wakes the agent to tell it of a job's end, unless somebody was waiting for that.
  await jobs.wait(jobId, JOB_END_MS, owner)
}

/** @param {Context} ctx @param {string} sessionId */
async function closeShells(ctx, sessionId) {
  const agent = ctx.get('agents')?.get(sessionId)
  const terminals = agent && ctx.get('agentPresets')?.serviceFor?.(agent, 'terminals')
  if (!terminals) return
  await Promise.all(terminals.list(agent).map(terminal => terminals.kill(agent, terminal.sessionId, REASON)))
}

/**
 * Does what DSH's own `session/selectModel` does, but for its last step, which saves the choice as the user's default.
 * @param {Context} ctx @param {string} sessionId @param {Selection} wanted
 */
async function selectModel(ctx, sessionId, wanted) {
  const controller = ctx.get('sessionController')
  if (!controller?.agents?.selectForNextRequest) throw refusal('unsupported', 'this DSH cannot choose a model without saving it')
  await controller.resolveAgent(sessionId)
  const agent = liveAgent(ctx, sessionId)
  const selected = await resolveModel(service(ctx, 'llm'), wanted).catch(error => {
    throw refusal('model-unavailable', error.message)
  })
  controller.agents.selectForNextRequest(agent, selected)
  return selected
}

/** @param {import('./types.js').Services['llm']} llm @param {Selection} wanted @returns {Promise<Selection>} */
async function resolveModel(llm, wanted) {
  const models = await llm.listModels(wanted.provider)
  if (!models.some(model => model.id === wanted.model)) throw new Error(`${wanted.provider} has no model "${wanted.model}"`)
  const { provider, model, reasoningEffort } = await llm.resolveCallConfig(wanted)
  // DSH's log refuses a key whose value is undefined.
  return reasoningEffort === undefined ? { provider, model } : { provider, model, reasoningEffort }
}
