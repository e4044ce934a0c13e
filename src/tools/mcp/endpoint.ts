import { setTimeout as sleep } from 'node:timers/promises'
import { isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { McpEndpoint } from './servers.ts'

type Send = StreamableHTTPClientTransport['send']

const GOODBYE_MS = 1000

/** Streamable HTTP that notices a server's death during a call, and ends its session when it closes. */
export class EndpointTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers }: McpEndpoint) {
    super(new URL(url), { requestInit: { headers } })
  }

  /** The client would wait out its timeout for a call whose stream is lost. A send that fails ends the call at once. */
  override send(...[message, options]: Parameters<Send>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') return super.send(message, options)
    return new Promise((_, reject) => {
      // An answer that came on the stream settles the call first, and then the failure is ignored.
      const onRequestStreamEnd = (): void => void setImmediate(reject, new Error('the connection was lost'))
      super.send(message, { ...options, onRequestStreamEnd }).catch(reject)
    })
  }

  override async close(): Promise<void> {
    const goodbye = this.terminateSession().catch(() => undefined)
    await Promise.race([goodbye, sleep(GOODBYE_MS, undefined, { ref: false })])
    await super.close()
  }
}
