import { timingSafeEqual } from 'node:crypto'
import type { HttpBindings } from '@hono/node-server'
import type { MiddlewareHandler } from 'hono'

const LOOPBACK_NAMES = ['127.0.0.1', 'localhost']

/**
 * Lets in only the page itself. Other programs on this machine lack the token, and other sites in the same browser
 * fail on Host (a name that was rebound to loopback) or on Origin. There is no cookie: every port would be sent it.
 */
export function guard(token: string): MiddlewareHandler<{ Bindings: HttpBindings }> {
  return async (context, next) => {
    const { req, env } = context
    const { host, origin, authorization } = env.incoming.headers
    const ownHosts = LOOPBACK_NAMES.map((name) => new URL(`http://${name}:${env.incoming.socket.localPort}`).host)
    if (!host || !ownHosts.includes(host)) {
      return context.text('Refused: the viewer answers only as 127.0.0.1 or localhost, on its own port.', 403)
    }
    if (origin !== undefined && origin !== `http://${host}`) {
      return context.text('Refused: the request comes from another site.', 403)
    }
    if (!isSame(authorization?.replace(/^Bearer /, '') ?? req.query('token') ?? '', token)) {
      return context.text('Refused: open the whole address that "lapwise ui" printed. Its token is new each time.', 401)
    }
    return next()
  }
}

function isSame(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)]
  return a.length === b.length && timingSafeEqual(a, b)
}
