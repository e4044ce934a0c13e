import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'

export interface Received {
  path: string
  headers: IncomingHttpHeaders
  /** The body as it was sent, and parsed. */
  raw: string
  body: any
  /** The client's port, which tells connections apart. */
  connection: number | undefined
}

/** Answers one request. `index` counts the server's requests from 0. */
export type Handler = (response: ServerResponse, request: Received, index: number) => unknown

export interface MockServer {
  baseUrl: string
  requests: Received[]
}

/** Listens on a free loopback port until the test ends, and returns that port. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return (server.address() as AddressInfo).port
}

/** A model server that answers with each handler in turn, and from then on with the last. */
export async function serve(...handlers: Handler[]): Promise<MockServer> {
  const requests: Received[] = []
  const server = createServer((request, response) => {
    const chunks: Buffer[] = []
    request.on('data', (chunk: Buffer) => chunks.push(chunk))
    request.on('end', () => {
      const raw = Buffer.concat(chunks).toString()
      const { url: path = '', headers, socket } = request
      const received = { path, headers, raw, body: JSON.parse(raw), connection: socket.remotePort }
      const index = requests.push(received) - 1
      handlers[Math.min(index, handlers.length - 1)]!(response, received, index)
    })
  })
  return { baseUrl: `http://127.0.0.1:${await listen(server)}/v1`, requests }
}

export function json(status: number, body: unknown, headers: Record<string, string> = {}): Handler {
  return (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}

/** Server-sent events. A string is sent as it is, and an object as JSON, named by its `type`. */
export function sse(events: unknown[]): string {
  const frame = (event: any): string =>
    `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`
  return events.map(frame).join('')
}

export function startStream(response: ServerResponse): ServerResponse {
  return response.writeHead(200, { 'content-type': 'text/event-stream' })
}

export function stream(events: unknown[]): Handler {
  return (response) => startStream(response).end(sse(events))
}

/** A `fetch` whose reply comes in pieces of exactly these sizes, repeated. A socket would join them at will. */
export function fetchInPieces(body: string | Buffer, sizes: number[], init?: ResponseInit): () => Promise<Response> {
  const bytes = Buffer.from(body)
  return async () => {
    let sent = 0
    let turn = 0
    const pieces = new ReadableStream({
      pull(controller) {
        if (sent >= bytes.length) return controller.close()
        controller.enqueue(bytes.subarray(sent, (sent += sizes[turn++ % sizes.length]!)))
      },
    })
    return new Response(pieces, init)
  }
}
