// A tool of your own. What it throws goes back to the model, which can then try again.

import { agent, run, tool } from 'lapwise'
import { call } from 'lapwise/testing'
import { z } from 'zod'
import { modelOr } from './model.ts'

const STOCK = new Map([
  ['kettle', 12],
  ['toaster', 0],
])

const stock = tool({
  description: 'How many of a product are in stock',
  input: z.object({ product: z.string() }),
  effect: 'read',
  run({ product }) {
    if (STOCK.has(product)) return STOCK.get(product)
    throw new Error(`There is no "${product}". Use one of: ${[...STOCK.keys()].join(', ')}.`)
  },
})

const model = modelOr([
  call('stock', { product: 'kettles' }),
  call('stock', { product: 'kettle' }),
  ({ lastResult }) => `We have ${lastResult} kettles.`,
])

const result = await run(agent({ model, tools: { stock }, limits: { steps: 5 } }), 'How many kettles do we have?')
console.log(result.status === 'completed' ? result.output : result)
