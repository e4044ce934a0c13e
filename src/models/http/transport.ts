/** The start of a response. */
export interface Head {
  status: number
  header(name: string): string | undefined
}

/** Hears one response. Anything that comes after `end` or `fail` is ignored. */
export interface Receiver {
  head(head: Head): void
  data(chunk: Uint8Array): void
  end(): void
  fail(error: unknown): void
}

export interface Sending {
  /** False only while it is certain that the provider has not received the request. */
  hasLeft: boolean
  cancel(): void
}

/** Posts bodies to one address. It never sends one twice and never follows a redirect. */
export interface Transport {
  /** The host of the proxy that it goes through. */
  proxy?: string
  /** The receiver is first called after this has returned. */
  send(body: Buffer[], receiver: Receiver): Sending
}
