// Lapwise with the two conveniences that cost most to load: a Zod schema, and a price from the catalogue.

import { z } from 'zod'
import * as lapwise from './lapwise.js'

export function prepare(options) {
  const input = z.object({ page: z.number().meta({ type: 'integer' }), note: z.string() })
  return lapwise.prepare({ ...options, input, model: { model: 'gpt-5' } })
}
