import { Agent, OpenAIChatCompletionsModel, Runner, setTracingDisabled, tool } from '@openai/agents'
import OpenAI from 'openai'
import { INSTRUCTIONS, KEY, MODEL, readPage, TOOL } from '../work.js'

setTracingDisabled(true)

export function prepare({ baseUrl, onText }) {
  const agent = new Agent({
    name: 'reader',
    instructions: INSTRUCTIONS,
    model: new OpenAIChatCompletionsModel(new OpenAI({ baseURL: baseUrl, apiKey: KEY }), MODEL),
    tools: [tool({ name: TOOL.name, description: TOOL.description, parameters: TOOL.schema, execute: readPage })],
  })
  const runner = new Runner({ tracingDisabled: true })
  return async (task) => {
    const result = await runner.run(agent, task, { stream: true, maxTurns: 10_000 })
    for await (const { data } of result) if (data?.type === 'output_text_delta') onText(data.delta)
    await result.completed
    return result.finalOutput
  }
}
