// Two subagents at once. Each has a context of its own, and a share of the lead's limits.

import { agent, run, tool } from 'lapwise'
import { call } from 'lapwise/testing'
import { z } from 'zod'
import { modelOr } from './model.ts'

const OFFERS = { north: '$40 a month, with no support', south: '$55 a month, with support' }

const readOffer = tool({
  description: "A supplier's offer",
  input: z.object({ supplier: z.enum(['north', 'south']) }),
  effect: 'read',
  run: ({ supplier }) => `${supplier}: ${OFFERS[supplier]}`,
})

const researcher = agent({
  description: "Looks into one supplier's offer",
  model: modelOr([
    ({ messages }) => call('readOffer', { supplier: JSON.stringify(messages).includes('north') ? 'north' : 'south' }),
    ({ lastResult }) => lastResult,
  ]),
  tools: { readOffer },
})

const lead = agent({
  model: modelOr([
    [call('researcher', { task: 'What does north offer?' }), call('researcher', { task: 'What does south offer?' })],
    ({ results }) => results.join('\n'),
  ]),
  subagents: { researcher },
  limits: { tokens: 100_000 },
})

const result = await run(lead, 'Compare the suppliers north and south.')
console.log(result.status === 'completed' ? result.output : result)
for (const { agent: name, steps, usage } of result.subagents)
  console.log(`${name}: ${steps} laps, ${usage.input} tokens in`)
