import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** The path of outside test data, which lives beside the checkout. Missing data skips its tests, except in CI. */
export function sharedData(name: string): string | undefined {
  const path = fileURLToPath(new URL(`../../../shared/${name}`, import.meta.url))
  if (existsSync(path)) return path
  if (process.env.CI === 'true') throw new Error(`${path} is missing, and CI may not skip the tests that need it.`)
  console.warn(`Skipping the tests that need ../shared/${name}: it is not there.`)
  return undefined
}
