// An agent file: lapwise run "Order 42 came broken" --agent examples/support-agent.ts

import { appendFile } from 'node:fs/promises'
import { agent, tool, type ToolContext } from 'lapwise'
import { call } from 'lapwise/testing'
import { z } from 'zod'
import { modelOr } from './model.ts'

interface Clients {
  pay(order: string, key: string): Promise<void>
}

/** Built again in every process that drives the run, and never stored. A file stands in for the payment service. */
export function deps(): Clients {
  return { pay: (order, key) => appendFile('refunds.log', `order ${order}, key ${key}\n`) }
}

const refund = tool({
  description: 'Refund an order in full',
  input: z.object({ order: z.string() }),
  // A destructive call waits for a person.
  effect: 'destructive',
  async run({ order }, context: ToolContext<Clients>) {
    await context.deps.pay(order, context.idempotencyKey)
    return `Order ${order} is refunded.`
  },
})

export default agent({
  name: 'support',
  model: modelOr([call('refund', { order: '42' }), ({ lastResult }) => lastResult]),
  instructions: 'You help customers. Refund an order that came broken.',
  tools: { refund },
  limits: { steps: 10 },
})
