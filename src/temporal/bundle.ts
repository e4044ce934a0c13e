import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { extname } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { WorkerOptions } from '@temporalio/worker'

export const WORKFLOW_PATH = fileURLToPath(new URL(`workflow${extname(import.meta.url)}`, import.meta.url))

/** A bundle works only with the very release of the SDK that made it, so its name says which. */
export function bundleName(): string {
  const { version } = createRequire(import.meta.url)('@temporalio/worker/package.json') as { version: string }
  return `workflow-${version}.bundle.js`
}

/** The bundle from the build, where it fits the installed SDK. Otherwise the SDK makes one, which takes seconds. */
export function workflowCode(): Pick<WorkerOptions, 'workflowBundle' | 'workflowsPath'> {
  const codePath = fileURLToPath(new URL(bundleName(), import.meta.url))
  return existsSync(codePath) ? { workflowBundle: { codePath } } : { workflowsPath: WORKFLOW_PATH }
}
