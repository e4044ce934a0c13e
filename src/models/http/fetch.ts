import type { ModelOptions } from '../options.ts'
import type { Endpoint } from '../protocol.ts'
import { objectIn, textIn } from '../wire.ts'
import type { Receiver, Sending, Transport } from './transport.ts'

const NEVER_CONNECTED = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'])

/** Sends through the user's own `fetch`. */
export function fetchTransport({ url, headers }: Endpoint, fetch: NonNullable<ModelOptions['fetch']>): Transport {
  async function post(pieces: Buffer[], receiver: Receiver, signal: AbortSignal): Promise<void> {
    const body = Buffer.concat(pieces).toString()
    const response = await fetch(url.href, {
      method: 'POST',
      headers: { ...headers },
      body,
      signal,
      redirect: 'manual',
    })
    receiver.head({ status: response.status, header: (name) => response.headers.get(name) ?? undefined })
    for await (const chunk of response.body ?? []) {
      if (signal.aborted) return
      receiver.data(chunk as Uint8Array)
    }
    receiver.end()
  }

  return {
    send(body, receiver) {
      const controller = new AbortController()
      const sending: Sending = { hasLeft: true, cancel: () => controller.abort() }
      post(body, receiver, controller.signal).catch((error: unknown) => {
        sending.hasLeft = !NEVER_CONNECTED.has(textIn(objectIn(objectIn(error).cause).code))
        receiver.fail(error)
      })
      return sending
    },
  }
}
