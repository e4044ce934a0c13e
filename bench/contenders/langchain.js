import { ChatOpenAI } from '@langchain/openai'
import { createAgent, tool } from 'langchain'
import { INSTRUCTIONS, KEY, MODEL, readPage, TOOL } from '../work.js'

export function prepare({ baseUrl, onText }) {
  const agent = createAgent({
    model: new ChatOpenAI({ model: MODEL, apiKey: KEY, useResponsesApi: false, configuration: { baseURL: baseUrl } }),
    systemPrompt: INSTRUCTIONS,
    tools: [tool(readPage, { name: TOOL.name, description: TOOL.description, schema: TOOL.schema })],
  })
  return async (task) => {
    const input = { messages: [{ role: 'user', content: task }] }
    const stream = await agent.stream(input, { streamMode: ['messages', 'values'], recursionLimit: 10_000 })
    let state
    for await (const [mode, item] of stream) {
      if (mode === 'values') state = item
      else if (item[0].type === 'ai') onText(item[0].text)
    }
    return state.messages.at(-1).text
  }
}
