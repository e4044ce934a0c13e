// Makes docs/images/viewer.png. The runtime, the file tools and the viewer are real; the model is a script.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { agent, createRuntime, type Store, tool } from '../src/index.ts'
import { call, memoryStore, scripted, type ScriptStep } from '../src/testing/index.ts'
import { fileTools } from '../src/tools/index.ts'
import { startViewer } from '../src/viewer/server.ts'
import { launchBrowser } from '../test/support/browser.ts'
import { CACHE_PRICE, caching } from '../test/support/caching.ts'

const MODULES = (
  'api cart checkout coupons currency customers delivery emails export fraud invoice ledger orders payments ' +
  'pricing receipts refunds reports returns shipping stock subscriptions tax vouchers wallet webhooks'
).split(' ')
const PLAN = ['Find where totals are rounded', 'Check the tax rules', 'Round once, on the total', 'Deploy to staging']
const BEFORE = '  const cents = lines.map((line) => Math.round(line.net * rate))\n  return sum(cents)'
const AFTER = '  const net = sum(lines.map((line) => line.net))\n  return Math.round(net * rate)'

const model = (steps: ScriptStep[]) => caching(scripted(steps, { price: CACHE_PRICE }))
const read = (name: string) => call('read_file', { path: `src/${name}.ts` })

function planAt(current: number) {
  const statusOf = (index: number) => (index < current ? 'done' : index === current ? 'in_progress' : 'pending')
  return call('update_plan', { steps: PLAN.map((text, index) => ({ text, status: statusOf(index) })) })
}

function writeProject(root: string): void {
  mkdirSync(join(root, 'src'))
  for (const [index, name] of MODULES.entries()) {
    const rules = Array.from(
      { length: 30 + ((index * 47) % 130) },
      (_, n) => `export const ${name}Rule${n} = rule(${n})`,
    )
    const total = name === 'invoice' ? ['export function taxOn(lines, rate) {', BEFORE, '}'] : []
    writeFileSync(join(root, 'src', `${name}.ts`), [...total, ...rules].join('\n'))
  }
}

async function makeRuns(store: Store, root: string): Promise<string> {
  const files = fileTools({ root })
  const deploy = tool({
    description: 'Deploy',
    input: { type: 'object' },
    effect: 'destructive',
    run: () => 'Deployed.',
  })
  const reviewer = agent({
    model: model([read('tax'), 'Tax is rounded once for each invoice, not for each line.']),
    tools: files,
  })
  const coder = (steps: ScriptStep[], limits = { steps: 60, usd: 1 }) =>
    agent({
      name: 'coder',
      model: model(steps),
      tools: { ...files, deploy },
      subagents: { reviewer },
      plan: true,
      limits,
      context: { keepResults: 5 },
    })

  const runtime = createRuntime({ store })
  await runtime.run(coder([read('coupons'), read('cart'), 'Two coupons can be stacked.']), 'Can coupons be stacked?')
  await runtime.run(coder(MODULES.map(read), { steps: 60, usd: 0.15 }), 'Review every module')
  await runtime.run(
    coder([read('emails'), call('search', { pattern: 'receipt' }), 'In emails.ts.']),
    'Where are receipts sent?',
  )
  const steps = [
    planAt(0),
    ...MODULES.map(read),
    call('reviewer', { task: 'Is tax rounded for each line, or for each invoice?' }),
    planAt(3),
    [
      'Each line is rounded before the sum, so long invoices drift by a cent or two.',
      call('edit_file', { path: 'src/invoice.ts', old_text: BEFORE, new_text: AFTER }),
    ],
    ['The fix is in. Deploying it.', call('deploy', { target: 'staging' })],
  ]
  const { runId } = await runtime.run(
    coder(steps),
    'Invoice totals are sometimes a cent off. Find out why, and fix it.',
  )
  return runId
}

const root = mkdtempSync(join(tmpdir(), 'lapwise-'))
const store = memoryStore()
writeProject(root)
const runId = await makeRuns(store, root).finally(() => rmSync(root, { recursive: true }))
const viewer = await startViewer(store)
const browser = await launchBrowser()
const page = await browser.newPage({ viewport: { width: 1360, height: 1072 }, locale: 'en-GB' })
await page.goto(`${viewer.url}#run=${runId}`)
await page.getByLabel('Find in this run').fill('drift')
await page.getByText('1 found').waitFor()
await page.getByLabel('Find in this run').blur()
await page.screenshot({ path: fileURLToPath(new URL('../docs/images/viewer.png', import.meta.url)) })
await browser.close()
await viewer.close()
