// A refund across two processes. The first asks for it and exits. The second approves it, hours later if need be.
//
//   npx tsx examples/refund.ts              prints the id of the approval
//   npx tsx examples/refund.ts APPROVAL     pays, once, however often you run it

import { createRuntime } from 'lapwise'
import { sqlite } from 'lapwise/sqlite'
import support, { deps } from './support-agent.ts'

const runtime = createRuntime({ agents: [support], store: sqlite('refunds.db'), deps })
const [approval] = process.argv.slice(2)

const result = approval
  ? await runtime.resume((await runtime.approve(approval, { by: 'supervisor' })).runId)
  : await runtime.run(support, 'Order 42 came broken. I want my money back.')

if (result.status === 'waiting') {
  for (const { id, tool, input } of result.pending) {
    console.log(`${tool} ${JSON.stringify(input)} waits for approval ${id}`)
    console.log(`To approve it: npx tsx examples/refund.ts ${id}`)
  }
} else {
  console.log(`${result.status}: ${result.text}`)
}
await runtime.close()
