import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { agent, run } from '../../src/index.ts'
import { call, scripted } from '../../src/testing/index.ts'
import { type DataOptions, type DataTools, dataTools } from '../../src/tools/index.ts'
import { tempFolder } from './folders.ts'

/** Loads files, with a way to see what a model is told when it sends each statement. */
export async function openData(paths: string | string[], options?: DataOptions) {
  const data = await dataTools(paths, options)
  onTestFinished(() => data.close())
  const replies = (...statements: string[]) => repliesTo(data, statements)
  const rows = async (sql: string) => (await replies(sql))[0]!.split('\n').slice(1)
  return { ...data, replies, rows, notes: data.tables.flatMap((table) => table.notes) }
}

/** The same, for one file with this content. */
export function openFile(content: string | Buffer, options?: DataOptions, name = 'bill.csv') {
  return openData(join(tempFolder({ [name]: content }), name), options)
}

async function repliesTo({ tools }: DataTools, statements: string[]): Promise<string[]> {
  const calls = statements.map((sql) => call('query_data', { sql }))
  const model = scripted([calls, ({ results }) => JSON.stringify(results)])
  const result = await run(agent({ name: 'analyst', model, tools, stuck: false }), 'Look at the data')
  if (result.status !== 'completed') throw new Error(`The run ended as ${JSON.stringify(result)}`)
  return JSON.parse(result.output)
}
