import { openAICompletionsApi } from '@earendil-works/pi-ai/api/openai-completions.lazy'
import { createModels, createProvider } from '@earendil-works/pi-ai/models'
import { KEY, MODEL } from '../work.js'

/** pi sends no telemetry unless it is given an adapter for it. */
export function modelsAt(baseUrl) {
  const model = {
    id: MODEL,
    name: MODEL,
    api: 'openai-completions',
    provider: 'mock',
    baseUrl,
    reasoning: false,
    input: ['text'],
    cost: { input: 1.25, output: 10, cacheRead: 0.125, cacheWrite: 0 },
    contextWindow: 10_000_000,
    maxTokens: 128_000,
  }
  const auth = { apiKey: { name: 'mock', resolve: async () => ({ auth: { apiKey: KEY } }) } }
  const models = createModels()
  models.setProvider(createProvider({ id: 'mock', baseUrl, auth, models: [model], api: openAICompletionsApi() }))
  return { models, model }
}
