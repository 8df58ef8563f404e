// Stops a session's job, and chooses its model.
/** @import { Context, Operations, Selection } from './types.js' */
import { liveAgent, refusal, service } from './host.js'

/** @param {Context} ctx @returns {Operations<{ sessionId: string, jobId: string, selection: Selection }>} */
export function sessionOperations(ctx) {
  return {
    killJob: a => service(ctx, 'jobs').kill(a.jobId, liveAgent(ctx, a.sessionId), 'stopped through dshbridge'),
    selectModel: a => selectModel(ctx, a.sessionId, a.selection),
  }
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
