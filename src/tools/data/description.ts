import { identifier } from './database.ts'

/** A table that queries can read. */
export interface DataTable {
  name: string
  file: string
  rows: number
  columns: { name: string; type: string }[]
  /** What was left out, assumed or kept as text. The model is told; show them to the user too. */
  notes: string[]
}

const MAX_LISTED_COLUMNS = 300

/** What the model is told about the tool and its tables. */
export function describe(tables: DataTable[], maxRows: number): string {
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
