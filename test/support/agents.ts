import { z } from 'zod'
import { type Message, type Model, type ModelRequest, tool, type ToolOptions } from '../../src/index.ts'

export const PRICE = { input: 3, output: 15 }

/** A tool that takes any object. */
export function anyTool(effect, run, options: Partial<ToolOptions<any, any>> = {}) {
  return tool<any, any>({ description: `A ${effect} tool`, input: z.looseObject({}), effect, run, ...options })
}

/** A tool that notes the input of each call in `calls`. */
export function countingTool(effect, options: Partial<ToolOptions<any, any>> = {}) {
  const calls: any[] = []
  return { calls, tool: anyTool(effect, (input) => `done ${calls.push(input)}`, options) }
}

export const never = () => new Promise<never>(() => {})

/** The same model, with what it is sent kept in `requests`, and any facts about it changed. */
export function watched(model: Model, profile = {}) {
  const requests: ModelRequest[] = []
  const generate: Model['generate'] = (request, options) => {
    requests.push(request)
    return model.generate(request, options)
  }
  return { requests, generate, profile: async () => ({ ...(await model.profile()), ...profile }) }
}

export function textIn(message: Message | undefined): string {
  if (!message) return ''
  const parts =
    message.role === 'tool'
      ? message.results.flatMap((result) => result.content)
      : message.role === 'user'
        ? message.content
        : message.parts
  return parts.map((part) => ('text' in part ? part.text : '')).join('\n')
}

/** Throws unless a strict provider would take this history. */
export function assertValidHistory(messages: readonly Message[]) {
  const fail = (problem) => {
    throw new Error(`${problem}: ${JSON.stringify(messages).slice(-2000)}`)
  }
  if (messages[0]?.role !== 'user') fail('A history must start with the user')
  if (messages.at(-1)?.role === 'assistant') fail('A history must not end with the assistant')

  const ids = new Set()
  for (const [index, message] of messages.entries()) {
    const next = messages[index + 1]
    const calls = message.role === 'assistant' ? message.parts.filter((part) => part.type === 'call') : []
    const results = next?.role === 'tool' ? next.results : []
    if (calls.map(({ id }) => id).join() !== results.map(({ id }) => id).join()) fail('Calls and results do not pair')
    if (results.some(({ content }) => content.length === 0)) fail('A result is empty')
    if (message.role === 'assistant' && calls.length === 0 && !textIn(message).trim()) fail('A reply is empty')
    for (const call of calls) {
      if (ids.has(call.providerId ?? call.id)) fail('A call id is used twice')
      ids.add(call.providerId ?? call.id)
      if (!/^[\w-]{1,64}$/.test(call.name)) fail('A tool name is invalid')
      if (Object.prototype.toString.call(JSON.parse(call.arguments)) !== '[object Object]')
        fail('Arguments are no object')
    }
  }
}

/** True if the later request starts with the whole of the earlier one. */
export function isExtension(earlier: ModelRequest, later: ModelRequest): boolean {
  const start = ({ instructions, tools, messages }) =>
    JSON.stringify([instructions, tools, messages.slice(0, earlier.messages.length)])
  return start(earlier) === start(later)
}
