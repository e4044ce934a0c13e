import type { Agent } from 'node:http'
import { getProxyForUrl } from 'proxy-from-env'

/** The proxy that the environment sets for this address, if any. */
export function proxyFor(url: URL): URL | undefined {
  const setting = getProxyForUrl(url.href).trim()
  if (!setting) return undefined
  // `HTTPS_PROXY=host:3128` means a plain HTTP proxy to every other program, but a TLS one to the library.
  const hasScheme = Object.values(process.env).some((value) => value?.trim() === setting)
  const proxy = URL.parse(hasScheme ? setting : setting.replace(/^https:/, 'http:'))
  if (proxy?.protocol === 'http:' || proxy?.protocol === 'https:') return proxy
  const message = 'the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// address'
  throw Object.assign(new Error(message), { code: 'ERR_PROXY_SETTING' })
}

export async function proxyAgent(url: URL, proxy: URL): Promise<Agent> {
  if (url.protocol === 'https:') {
    const { HttpsProxyAgent } = await import('https-proxy-agent')
    return new HttpsProxyAgent(proxy, { keepAlive: true })
  }
  const { HttpProxyAgent } = await import('http-proxy-agent')
  return new HttpProxyAgent(proxy)
}
