import type { DuckDBInstance } from '@duckdb/node-api'
import * as is from '../../core/options.ts'
import { type Tool, tool } from '../../runtime/tool.ts'
import { buildDatabase, connected, createScratch, identifier } from './database.ts'
import { DATA_OPTIONS, type DataOptions } from './options.ts'
import { runQuery } from './query.ts'
import type { DataTable } from './tables.ts'

export type { DataOptions, DataTable }

/** Files, loaded and ready to be queried. */
export interface DataTools {
  tools: { query_data: Tool }
  tables: DataTable[]
  /** Stops any query, and removes the loaded copy of the files. */
  close: () => Promise<void>
}

const MAX_LISTED_COLUMNS = 300
const INPUT = {
  type: 'object',
  properties: { sql: { type: 'string', description: 'One SELECT statement.' } },
  required: ['sql'],
}

/** Loads CSV, TSV, JSON, Parquet or xlsx files for `query_data`, which runs read-only SQL over them and nothing else. */
export async function dataTools(files: string | readonly string[], options: DataOptions = {}): Promise<DataTools> {
  const paths = [files].flat()
  if (paths.length === 0 || paths.some((path) => typeof path !== 'string' || path === '')) {
    throw is.invalid('dataTools() needs the path of a file, or an array of paths.')
  }
  is.checkOptions('dataTools()', options, DATA_OPTIONS)
  const { loadTables } = await import('./tables.ts')
  const scratch = createScratch()
  try {
    let tables: DataTable[] = []
    const database = await buildDatabase(scratch.folder, options.signal, async (sql) => {
      tables = await loadTables(sql, paths, scratch.folder, options)
    })
    const { query, stop } = queryTool(database, tables, options)
    const close = (): Promise<void> => stop().finally(() => scratch.remove())
    return { tools: { query_data: query }, tables, close }
  } catch (error) {
    scratch.remove()
    throw error
  }
}

function queryTool(
  database: DuckDBInstance,
  tables: DataTable[],
  { maxRows = 200, timeoutSeconds = 60 }: DataOptions,
): { query: Tool; stop: () => Promise<void> } {
  const closing = new AbortController()
  // Queries take turns: they share one memory limit, and each holds one of Node's four worker threads.
  let queue: Promise<unknown> = Promise.resolve()

  const query = tool<{ sql: string }>({
    description: describe(tables, maxRows),
    input: INPUT,
    effect: 'read',
    timeoutSeconds,
    run({ sql }, context) {
      const signal = AbortSignal.any([context.signal, closing.signal])
      const result = queue.then(() => connected(database, signal, (connection) => runQuery(connection, sql, maxRows)))
      queue = result.catch(() => undefined)
      return result
    },
  })

  async function stop(): Promise<void> {
    closing.abort(new Error('The data files are closed.'))
    await queue
    database.closeSync()
  }
  return { query, stop }
}

function describe(tables: DataTable[], maxRows: number): string {
  const intro =
    `Runs one read-only SELECT statement (DuckDB SQL) over the user's files, and returns up to ${maxRows} rows as CSV. ` +
    'Do sums and other arithmetic in SQL: DECIMAL columns add up exactly, so round only at the end. Times are in UTC. ' +
    'Tell the user of any note below that bears on the answer.'
  return [intro, ...tables.map(describeTable)].join('\n\n')
}

function describeTable({ name, rows, columns, notes }: DataTable, index: number): string {
  const listed = columns.slice(0, MAX_LISTED_COLUMNS).map((column) => `${identifier(column.name)} ${column.type}`)
  if (columns.length > listed.length) listed.push(`and ${columns.length - listed.length} more: see DESCRIBE ${name}`)
  const alias = index === 0 && name !== 'data' ? ', also named data' : ''
  const heading = `Table ${name}${alias} (${rows} rows): ${listed.join(', ')}`
  return [heading, ...notes.map((note) => `Note: ${note}`)].join('\n')
}
