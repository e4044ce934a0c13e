// Bundles the Temporal workflow beside the compiled code, so that a worker need not run webpack each time it starts.
// Usage: bundle-workflow.ts [the folder that tsc wrote to]

import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker'
import { bundleName } from '../src/temporal/bundle.ts'

const folder = resolve(process.argv[2] ?? 'dist', 'temporal')
const { code } = await bundleWorkflowCode({
  workflowsPath: join(folder, 'workflow.js'),
  logger: new DefaultLogger('WARN'),
  // Modules are named by number, not by where they lay on the machine that built them.
  webpackConfigHook: (config) => ({
    ...config,
    optimization: { ...config.optimization, moduleIds: 'deterministic' },
    output: { ...config.output, pathinfo: false },
  }),
})

// The SDK insists on a source map. The real one is most of the bundle's size, and holds those paths too.
const map = Buffer.from(JSON.stringify({ version: 3, file: bundleName(), sources: [], names: [], mappings: '' }))
const script = code.slice(0, code.lastIndexOf('//# sourceMappingURL='))
const sdk = dirname(createRequire(import.meta.url).resolve('@temporalio/worker/package.json'))
const licence = `/* This bundle holds parts of Temporal's TypeScript SDK.\n\n${readFileSync(join(sdk, 'LICENSE'), 'utf8')}*/`

writeFileSync(
  join(folder, bundleName()),
  `${script}${licence}\n//# sourceMappingURL=data:application/json;base64,${map.toString('base64')}`,
)
