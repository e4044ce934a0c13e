import { expect } from 'vitest'
import type { Cli } from './cli.ts'

/** Starts `lapwise ui`, and gives the address that it prints. */
export async function startUi(user: Cli, ...args: string[]) {
  const started = user.start(['ui', ...args])
  const hasSpoken = () => started.seen.stdout.includes('\n') || started.child.exitCode !== null
  await expect.poll(hasSpoken, { timeout: 50_000 }).toBe(true)
  expect(started.seen.stdout, started.seen.stderr).toMatch(/^http:/)
  return { ...started, url: started.seen.stdout.trim() }
}
