// One job in three shapes: one call, a fixed chain in plain code, and an agent. Pick the smallest that works.

import { agent, ask, type Result, run, tool } from 'lapwise'
import { call, type ScriptRequest } from 'lapwise/testing'
import { z } from 'zod'
import { modelOr } from './model.ts'

const QUESTION = 'My parcel for order 42 has not come. Where is it?'
const ORDERS: Record<string, string> = {
  41: 'delivered on Monday',
  42: 'at the depot, due on Friday',
  43: 'not sent yet',
}

/** Right where all the facts fit into the prompt. */
async function oneCall(): Promise<Result<unknown>[]> {
  const model = modelOr([(request) => `It is ${found(request, /"42":"(.*?)"/)}.`])
  return [await ask(model, `${QUESTION}\nOrders: ${JSON.stringify(ORDERS)}`)]
}

/** Right where the steps are always the same. Your code picks them, so it can be tested like any other. */
async function fixedChain(): Promise<Result<unknown>[]> {
  const reader = modelOr([(request) => JSON.stringify({ order: found(request, /order (\d+)/) })])
  const read = await ask(reader, `Which order is this about? ${QUESTION}`, { output: z.object({ order: z.string() }) })
  if (read.status !== 'completed') return [read]

  const writer = modelOr([(request) => `It is ${found(request, /Status: (.*)/)}.`])
  return [read, await ask(writer, `${QUESTION}\nStatus: ${ORDERS[read.output.order] ?? 'unknown'}`)]
}

/** Right where the next step depends on what the last one found. */
async function asAgent(): Promise<Result<unknown>[]> {
  const track = tool({
    description: 'Where an order is',
    input: z.object({ order: z.string() }),
    effect: 'read',
    run: ({ order }) => ORDERS[order] ?? 'unknown',
  })
  const model = modelOr([call('track', { order: '42' }), ({ lastResult }) => `It is ${lastResult}.`])
  return [await run(agent({ model, tools: { track }, limits: { steps: 5 } }), QUESTION)]
}

/** How the scripted model reads its prompt. */
function found({ messages: [first] }: ScriptRequest, pattern: RegExp): string | undefined {
  const [part] = first?.role === 'user' ? first.content : []
  return part?.type === 'text' ? pattern.exec(part.text)?.[1] : undefined
}

for (const [name, shape] of Object.entries({ 'one call': oneCall, 'fixed chain': fixedChain, agent: asAgent })) {
  const results = await shape()
  const total = (pick: (result: Result<unknown>) => number): number =>
    results.reduce((sum, each) => sum + pick(each), 0)
  const tokens = total(({ usage }) => usage.input + usage.output)
  const cost = results.some(({ usd }) => usd === undefined)
    ? 'no known price'
    : `$${total(({ usd = 0 }) => usd).toFixed(5)}`
  const last = results.at(-1)
  console.log(`${name}: ${last?.status === 'completed' ? last.text : last?.status}`)
  console.log(`  calls: ${total(({ steps }) => steps)}, tokens: ${tokens}, cost: ${cost}`)
}
