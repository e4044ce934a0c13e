// The least that an agent loop can do: keep the connection, reuse the bytes of earlier messages, parse each chunk.

import { INSTRUCTIONS, KEY, MODEL, readPage, TOOL } from '../work.js'

// Importing it as a module would load `fetch` too, and pad the floor's cold start.
const http = process.getBuiltinModule('node:http')

const TOOLS = [
  { type: 'function', function: { name: TOOL.name, description: TOOL.description, parameters: TOOL.schema } },
]
const SETTINGS = { model: MODEL, stream: true, stream_options: { include_usage: true }, tools: TOOLS }
const OPENING = JSON.stringify({ ...SETTINGS, messages: [{ role: 'system', content: INSTRUCTIONS }] }).slice(0, -2)
const CLOSING = Buffer.from(']}')

export function prepare({ baseUrl, database, onText }) {
  const { hostname, port, pathname } = new URL(`${baseUrl}/chat/completions`)
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${KEY}` }
  const target = { hostname, port, path: pathname, method: 'POST', headers, agent: new http.Agent({ keepAlive: true }) }
  const save = database && openLog(database)

  return async (task) => {
    const body = growingBuffer()
    function add(message) {
      const json = JSON.stringify(message)
      save?.(json)
      body.write(`,${json}`)
    }
    body.write(OPENING)
    add({ role: 'user', content: task })
    for (;;) {
      const reply = await post(target, body.bytes(), onText)
      add(reply)
      if (!reply.tool_calls) return reply.content
      for (const call of reply.tool_calls) {
        add({ role: 'tool', tool_call_id: call.id, content: readPage(JSON.parse(call.function.arguments)) })
      }
    }
  }
}

function post(target, bytes, onText) {
  return new Promise((resolve, reject) => {
    const request = http.request(target, (response) => {
      const reply = { role: 'assistant', content: '' }
      let rest = ''
      response.setEncoding('utf8')
      response.on('data', (text) => {
        const events = (rest + text).split('\n\n')
        rest = events.pop()
        for (const event of events) if (event !== 'data: [DONE]') addChunk(reply, JSON.parse(event.slice(6)), onText)
      })
      response.on('end', () => resolve(reply))
    })
    request.on('error', reject)
    request.setHeader('content-length', bytes.length + CLOSING.length)
    request.write(bytes)
    request.end(CLOSING)
  })
}

function addChunk(reply, { choices }, onText) {
  const delta = choices[0]?.delta
  if (delta?.content) {
    reply.content += delta.content
    onText(delta.content)
  }
  for (const { index, id, function: piece } of delta?.tool_calls ?? []) {
    reply.tool_calls ??= []
    reply.tool_calls[index] ??= { id, type: 'function', function: { name: piece.name, arguments: '' } }
    reply.tool_calls[index].function.arguments += piece.arguments
  }
}

function growingBuffer() {
  let buffer = Buffer.alloc(0)
  let size = 0
  return {
    bytes: () => buffer.subarray(0, size),
    write(text) {
      const needed = size + Buffer.byteLength(text)
      if (needed > buffer.length) {
        const larger = Buffer.allocUnsafe(needed * 2)
        buffer.copy(larger, 0, 0, size)
        buffer = larger
      }
      size += buffer.write(text, size)
    },
  }
}

/** One synced insert for each message, which makes two a lap. */
function openLog(path) {
  const { DatabaseSync } = process.getBuiltinModule('node:sqlite')
  const database = new DatabaseSync(path)
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE messages (body TEXT)')
  const insert = database.prepare('INSERT INTO messages VALUES (?)')
  return (json) => insert.run(json)
}
