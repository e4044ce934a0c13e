import { inputOf } from '../core/arguments.ts'
import { headOf } from '../core/clip.ts'
import type { RunEvent } from '../core/events.ts'
import { type ContentPart, textOf } from '../core/messages.ts'
import { isRecord } from '../core/options.ts'
import { storedEvents } from './journal.ts'
import type { Store } from './store.ts'
import { type Tool, tool } from './tool.ts'

interface Query {
  id?: number
  search?: string
  offset?: number
  arguments?: boolean
}

/** The whole of one result, or of one call's arguments. */
interface Passage {
  id: number
  isArguments: boolean
  read(): Promise<ContentPart[]>
}

const MAX_MATCHES = 30
const MATCH_MARGIN_CHARS = 150
/** Leaves room for the line that says how to go on, so that a page is never cut in its turn. */
const FOOTER_CHARS = 100

/** Gives back what was cut, hidden or summarised. It reads the journal of its own run, and no other. */
export function recallTool(store: Store, maxResultChars: number): Tool {
  const pageChars = Math.max(FOOTER_CHARS, maxResultChars - FOOTER_CHARS)
  return tool<Query>({
    description: 'Get back hidden text: page a result (or its arguments) by id, or search for exact text.',
    input: {
      properties: {
        id: { type: 'integer' },
        search: { type: 'string' },
        offset: { type: 'integer', minimum: 0 },
        arguments: { type: 'boolean' },
      },
    },
    effect: 'read',
    run(query, { runId }) {
      const passages = passagesOf(store, runId)
      return query.search ? search(passages, query.search, query) : page(passages, query, pageChars)
    },
  })
}

async function page(passages: AsyncIterable<Passage>, query: Query, pageChars: number): Promise<unknown> {
  if (query.id === undefined) throw new Error('Give an id, or text to search for.')
  for await (const passage of passages) {
    if (passage.id !== query.id || passage.isArguments !== (query.arguments ?? false)) continue
    const content = await passage.read()
    const text = textOf(content)
    const start = query.offset ?? 0
    if (start > 0 && start >= text.length) throw new Error(`It has only ${text.length} characters.`)

    const shown = headOf(text.slice(start), pageChars)
    const end = start + shown.length
    const footer = end < text.length ? `\n[${end} of ${text.length} characters; go on with offset ${end}]` : ''
    const images = content.filter((part) => part.type === 'image')
    return images.length > 0 ? [shown + footer, ...images] : shown + footer
  }
  throw new Error(`Nothing in this run has the id ${query.id}.`)
}

async function search(passages: AsyncIterable<Passage>, needle: string, { id, offset = 0 }: Query): Promise<string> {
  const pattern = new RegExp(needle.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi')
  const matches: string[] = []
  for await (const passage of passages) {
    if (id !== undefined && passage.id !== id) continue
    const text = textOf(await passage.read())
    pattern.lastIndex = id === undefined ? 0 : offset
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      if (matches.length === MAX_MATCHES)
        return `${matches.join('\n')}\n[There are more. Search within one id, from an offset.]`
      const { line, end } = lineAround(text, match.index, needle.length)
      matches.push(`id ${passage.id}${passage.isArguments ? ' arguments' : ''}, offset ${match.index}: ${line}`)
      pattern.lastIndex = end
    }
  }
  return matches.join('\n') || 'No match.'
}

function lineAround(text: string, index: number, length: number): { line: string; end: number } {
  const before =
    text
      .slice(Math.max(0, index - MATCH_MARGIN_CHARS), index)
      .split('\n')
      .at(-1) ?? ''
  const after = text.slice(index + length, index + length + MATCH_MARGIN_CHARS).split('\n')[0] ?? ''
  const end = index + length + after.length
  return { line: text.slice(index - before.length, end), end }
}

async function* passagesOf(store: Store, runId: string): AsyncGenerator<Passage> {
  for await (const events of storedEvents(store, runId)) {
    for (const event of events) yield* passagesIn(event, (key) => store.getBlob(runId, key))
  }
}

function passagesIn(event: RunEvent, blobAt: (key: string) => Promise<string | undefined>): Passage[] {
  if (event.type === 'model.finished') {
    return event.parts.flatMap((part) => {
      if (part.type !== 'call' || part.name === 'recall') return []
      return [{ id: part.id, isArguments: true, read: async () => [{ type: 'text', text: plainText(part.arguments) }] }]
    })
  }
  if (event.type !== 'tool.finished') return []
  const read = async (): Promise<ContentPart[]> => {
    const text = event.blob === undefined ? undefined : await blobAt(event.blob)
    return text === undefined ? event.content : [{ type: 'text', text }, ...event.content.slice(1)]
  }
  return [{ id: event.call, isArguments: false, read }]
}

/** Arguments without JSON's escapes, so that a search finds code as it was written. */
function plainText(json: string): string {
  const input = inputOf(json)
  if (!isRecord(input)) return json
  const show = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value))
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${show(value)}`)
    .join('\n')
}
