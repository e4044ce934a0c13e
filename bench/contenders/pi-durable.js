import { BACKGROUND_CONTEXT as context } from '@earendil-works/chord/context'
import * as durable from '@earendil-works/pi-durable'
import { openNodeSqliteStorage } from '@earendil-works/pi-durable/storage/sqlite/node'
import { INSTRUCTIONS, MODEL, readPage, TOOL } from '../work.js'
import { modelsAt } from './pi-models.js'

/** It shows progress through its store, not as deltas, so nobody listens to it here. */
export const isSilent = true

export async function prepare({ baseUrl, database }) {
  const tool = durable.defineTool({
    name: TOOL.name,
    description: TOOL.description,
    parameters: TOOL.schema,
    execute: async (input) => ({ output: [{ type: 'text', text: readPage(input) }] }),
  })
  const sections = [durable.section('preamble', () => INSTRUCTIONS, { tag: false })]
  const registry = durable.createRegistry()
  registry.install(durable.defineExtension({ name: 'reader', tools: [tool], sections }))
  const { models } = modelsAt(baseUrl)
  const harness = await durable.Harness.open(await openNodeSqliteStorage(database), { models, registry }, context)

  return async (task) => {
    const agent = { model: { provider: 'mock', modelId: MODEL } }
    const conversation = await harness.createConversation({ ownership: { kind: 'ownerless' }, agent }, context)
    const submission = await conversation.submit({ type: 'input', content: task }, context)
    const { answer } = await submission.wait(context)
    const entry = await conversation.commit((tx) => tx.entry(durable.AssistantEntry, answer), context)
    return entry.model[0].content[0].text
  }
}
