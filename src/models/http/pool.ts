import type { Agent } from 'node:http'
import type { Duplex } from 'node:stream'

/** Below the five seconds after which Node and uvicorn servers close an idle connection. */
const LONGEST_REST_MS = 4000
const DISTRUST_MS = 60_000

/**
 * Connections to one server. A request on a connection that the server has just closed looks the same as one that was
 * read, billed and dropped, so it cannot be sent again for free. The pool makes that rare instead.
 */
export class Pool {
  readonly agent: Agent
  private readonly restingSince = new WeakMap<Duplex, number>()
  private distrustedUntil = 0

  constructor(agent: Agent) {
    this.agent = agent
    agent.on('free', (socket: Duplex) => this.restingSince.set(socket, performance.now()))
  }

  /** Call before each request. It uses no timer, which would be late after a tool had blocked the thread. */
  closeDoubtful(): void {
    const now = performance.now()
    const oldest = now < this.distrustedUntil ? Infinity : now - LONGEST_REST_MS
    for (const sockets of Object.values(this.agent.freeSockets)) {
      for (const socket of sockets ?? []) {
        if ((this.restingSince.get(socket) ?? 0) > oldest) break
        socket.destroy()
      }
    }
  }

  /** The server closes connections without saying so. For a while, every request gets a new one. */
  distrust(): void {
    this.distrustedUntil = performance.now() + DISTRUST_MS
  }
}
