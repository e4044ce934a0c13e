import { Agent } from '@earendil-works/pi-agent-core'
import { INSTRUCTIONS, readPage, TOOL } from '../work.js'
import { modelsAt } from './pi-models.js'

export function prepare({ baseUrl, onText }) {
  const { models, model } = modelsAt(baseUrl)
  const tool = {
    name: TOOL.name,
    label: TOOL.name,
    description: TOOL.description,
    parameters: TOOL.schema,
    execute: async (_id, input) => ({ content: [{ type: 'text', text: readPage(input) }], details: {} }),
  }
  return async (task) => {
    const agent = new Agent({
      initialState: { systemPrompt: INSTRUCTIONS, model, tools: [tool] },
      streamFn: models.streamSimple.bind(models),
    })
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === 'text_delta') onText(event.delta)
    })
    await agent.prompt(task)
    return agent.state.messages.at(-1).content[0]?.text
  }
}
