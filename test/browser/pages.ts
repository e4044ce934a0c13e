import type { Browser, BrowserContextOptions, Page } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { createRuntime } from '../../src/index.ts'
import { memoryStore } from '../../src/testing/index.ts'
import { startViewer } from '../../src/viewer/server.ts'
import { launchBrowser } from '../support/browser.ts'

let browser: Browser
beforeAll(async () => {
  browser = await launchBrowser()
})
afterAll(() => browser.close())

/** The test fails if the page throws, breaks its policy, opens a dialog or asks for anything from elsewhere. */
export async function open(url: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options })
  page.setDefaultTimeout(60_000)
  const own = url.startsWith('file:') ? url : `${new URL(url).origin}/`
  const mishaps: string[] = []
  page.on('pageerror', (error) => mishaps.push(error.message))
  page.on('dialog', (dialog) => mishaps.push(`dialog: ${dialog.message()}`))
  page.on('request', (request) => request.url().startsWith(own) || mishaps.push(request.url()))
  page.on('console', (message) => message.text().startsWith('Failed to load') || mishaps.push(message.text()))
  onTestFinished(async () => {
    await page.close()
    expect(mishaps).toEqual([])
  })
  await page.goto(url)
  return page
}

/** A runtime, and a viewer on its store. */
export async function viewed() {
  const store = memoryStore()
  const viewer = await startViewer(store, { user: 'ana' })
  onTestFinished(() => viewer.close())
  return { runtime: createRuntime({ store }), url: viewer.url }
}

export const lapOf = (page: Page, lap: number) => page.getByRole('article', { name: `Lap ${lap}`, exact: true })
