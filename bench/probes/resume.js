// What it costs to resume a stopped run from SQLite and take one more lap, for runs of each length in turn.

import { createRuntime } from '../../dist/index.js'
import { sqlite } from '../../dist/stores/sqlite.js'
import { readerOf } from '../contenders/lapwise.js'
import { taskOf } from '../work.js'
import { cpuMs, expectStatus, job } from './gauges.js'

const reader = readerOf({ baseUrl: job.baseUrl, model: { model: 'gpt-5' } })
const task = taskOf({ laps: 1_000_000, compacts: true })

async function timed(work) {
  const runtime = createRuntime({ agents: [reader], store: sqlite(job.database) })
  const start = cpuMs()
  expectStatus(await work(runtime), 'stopped')
  const ms = cpuMs() - start
  await runtime.close()
  return ms
}

for (const steps of job.lengths) {
  await timed((runtime) => runtime.run(reader, task, { id: `run-${steps}`, limits: { steps } }))
}
const times = job.lengths.map(() => [])
for (let round = 1; round <= job.rounds; round++) {
  for (const [index, laps] of job.lengths.entries()) {
    times[index].push(await timed((runtime) => runtime.resume(`run-${laps}`, { limits: { steps: laps + round } })))
  }
}
console.log(JSON.stringify(times))
