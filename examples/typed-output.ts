// An answer that fits a schema. One that does not is sent back for repair.

import { ask } from 'lapwise'
import { z } from 'zod'
import { modelOr } from './model.ts'

const Ticket = z.object({ topic: z.enum(['billing', 'delivery', 'other']), urgent: z.boolean() })

const model = modelOr(['{"topic":"money","urgent":true}', '{"topic":"billing","urgent":true}'])

const result = await ask(model, 'Sort this ticket: "You charged me twice, and my rent is due."', { output: Ticket })
if (result.status === 'completed') console.log(`${result.output.topic}${result.output.urgent ? ', urgent' : ''}`)
else console.log(result)
