// What one runtime on SQLite still holds after each number of finished runs.

import { readdirSync } from 'node:fs'
import { createRuntime } from '../../dist/index.js'
import { sqlite } from '../../dist/stores/sqlite.js'
import { readerOf } from '../contenders/lapwise.js'
import { taskOf } from '../work.js'
import { expectStatus, heldBytes, job, residentBytes } from './gauges.js'

const reader = readerOf({ baseUrl: job.baseUrl })
const runtime = createRuntime({ store: sqlite(job.database) })
/** A server gives all its runs one signal, for shutting down. */
const { signal } = new AbortController()

const readings = []
let finished = 0
for (const count of job.counts) {
  for (; finished < count; finished++) {
    expectStatus(await runtime.run(reader, taskOf({ laps: 2, compacts: true }), { signal }), 'completed')
  }
  const held = (await heldBytes()) / 2 ** 20
  const handles = readdirSync('/dev/fd').length + process.getActiveResourcesInfo().length
  readings.push({ held, resident: residentBytes() / 2 ** 20, handles })
}
await runtime.close()
console.log(JSON.stringify(readings))
