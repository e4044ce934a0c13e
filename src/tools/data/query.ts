import type { DuckDBConnection, DuckDBValue } from '@duckdb/node-api'

const MAX_CELL = 2000
// Other table functions read files, run SQL from a string or switch logging on, even inside a SELECT.
const TABLE_FUNCTIONS = ['range', 'generate_series', 'unnest', 'json_each', 'json_tree']
const READING_NODES = ['SELECT_NODE', 'SET_OPERATION_NODE', 'CTE_NODE', 'RECURSIVE_CTE_NODE']

interface Parsed {
  error: boolean
  error_type?: string
  error_message?: string
  statements?: unknown[]
}

interface TreeNode {
  type?: unknown
  function?: { function_name?: string }
}

/** Runs one SELECT statement, and returns its first rows as CSV. */
export async function runQuery(connection: DuckDBConnection, sql: string, maxRows: number): Promise<string> {
  await checkStatement(connection, sql)
  const result = await connection.streamAndReadUntil(sql, maxRows + 1)
  const rows = result.getRows()
  const lines = [result.columnNames(), ...rows.slice(0, maxRows)].map((row) => row.map(cellText).join(','))
  if (rows.length === 0) lines.push('(no rows)')
  if (rows.length > maxRows) {
    lines.push(`(Only the first ${maxRows} rows are shown. Aggregate, filter, or page with LIMIT and OFFSET.)`)
  }
  return lines.join('\n')
}

/** Asks DuckDB's own parser, which runs nothing, and which serialises only SELECT statements. */
async function checkStatement(connection: DuckDBConnection, sql: string): Promise<void> {
  if (sql.includes('\0')) throw new Error('Refused: the statement holds a NUL character. Write chr(0) instead.')
  const tree = await connection.runAndReadAll('SELECT json_serialize_sql($1::VARCHAR)', [sql])
  const parsed = JSON.parse(String(tree.value(0, 0))) as Parsed
  if (parsed.error_type === 'parser') throw new Error(`The SQL is not valid: ${parsed.error_message}`)
  const nodes = nodesIn(parsed.statements)
  if (parsed.error || parsed.statements?.length !== 1 || nodes.some(writes)) {
    const hint = /\bpivot\b/i.test(sql) ? ' A PIVOT must list its values, as in ON month IN (1, 2).' : ''
    throw new Error(`Refused: the data is read-only. Send exactly one SELECT statement.${hint}`)
  }
  const called = nodes.filter(({ type }) => type === 'TABLE_FUNCTION').map((node) => node.function?.function_name ?? '')
  const refused = called.find((name) => !TABLE_FUNCTIONS.includes(name.toLowerCase()))
  if (refused !== undefined) throw new Error(`Refused: ${refused}() is not allowed. Query only the tables listed.`)
}

function nodesIn(tree: unknown): TreeNode[] {
  if (typeof tree !== 'object' || tree === null) return []
  return [tree, ...Object.values(tree).flatMap(nodesIn)]
}

/** A WITH clause may hold COPY, INSERT, UPDATE or DELETE. */
function writes({ type }: TreeNode): boolean {
  return typeof type === 'string' && type.endsWith('_NODE') && !READING_NODES.includes(type)
}

function cellText(value: DuckDBValue): string {
  if (value === null) return 'NULL'
  const whole = String(value)
  const text = whole.length > MAX_CELL ? `${whole.slice(0, MAX_CELL)}… (${whole.length} characters)` : whole
  return /[",\n\r]|^(NULL)?$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}
