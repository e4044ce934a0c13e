import type { Client } from '@modelcontextprotocol/client'
import { z } from 'zod'

const MAX_PAGES = 100

// The client's own schema refuses the whole list when one tool is odd, so tools are judged one by one.
const PAGE = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() })
const hint = z.boolean().optional().catch(undefined)

export const LISTED_TOOL = z.object({
  name: z.string().min(1),
  title: z.string().catch(''),
  description: z.string().catch(''),
  inputSchema: z.record(z.string(), z.unknown()).nullish(),
  annotations: z.object({ readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint }).catch({}),
  execution: z.object({ taskSupport: z.string().optional() }).catch({}),
})

export type ListedTool = z.infer<typeof LISTED_TOOL>

/** Every page of a server's tools, unchecked. */
export async function listTools(client: Client, seconds: number): Promise<unknown[]> {
  if (!client.getServerCapabilities()?.tools) return []
  const options = { timeout: seconds * 1000, signal: AbortSignal.timeout(Math.ceil(seconds * 1000)) }
  const pages: unknown[][] = []
  let cursor: string | null | undefined
  do {
    if (pages.length === MAX_PAGES) throw new Error(`its list of tools runs past ${MAX_PAGES} pages`)
    const page = await client.request({ method: 'tools/list', params: cursor ? { cursor } : {} }, PAGE, options)
    pages.push(page.tools)
    cursor = page.nextCursor
  } while (cursor)
  return pages.flat()
}
