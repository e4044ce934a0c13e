import { rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { LapwiseError, messageOf } from '../../core/errors.ts'
import { type Reading, readColumns } from './columns.ts'
import { identifier, type Sql } from './database.ts'
import type { DataTable } from './description.ts'
import { type DataOptions, needsOption, quoted } from './options.ts'
import { cleaned, distinctName, type Load, type RawTable } from './raw.ts'
import { loadFile } from './sources.ts'
import { confirmTotals, findSuspects, type Suspect } from './totals.ts'

/** Loads the files, and makes a typed view of each table in them. The first is also `data`. */
export async function loadTables(
  sql: Sql,
  files: string[],
  folder: string,
  options: DataOptions,
): Promise<DataTable[]> {
  let count = 0
  const load: Load = { sql, options, copy: join(folder, 'copy'), newTable: () => `raw.t${count++}` }
  const keywords = await sql<{ word: string }>(
    `SELECT keyword_name AS word FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')`,
  )
  const taken = new Set(keywords.map(({ word }) => word))
  const tables: DataTable[] = []
  for (const file of files) {
    try {
      const raws = await loadFile(file, load)
      await rm(load.copy, { force: true })
      for (const raw of raws) {
        const name = distinctName(tableName(file, raw.part), taken)
        tables.push({ name, file, ...(await createView(load, raw, name)) })
        if (tables.length > 1 || name === 'data') continue
        await sql(`CREATE VIEW ${distinctName('data', taken)} AS FROM ${identifier(name)}`)
      }
    } catch (cause) {
      throw new LapwiseError('invalid_argument', `${file}: ${explain(cause, load.copy)}`, { cause })
    }
  }
  const names = tables.flatMap((table) => table.columns.map(({ name }) => name))
  const stranger = options.textColumns?.find((name) => !names.includes(name))
  if (stranger === undefined) return tables
  throw needsOption(`There is no column ${quoted(stranger)}.`, 'textColumns', 'names from the header')
}

function explain(error: unknown, copy: string): string {
  if (error instanceof LapwiseError) return error.message
  const [cause = ''] = messageOf(error).replaceAll(` in file "${copy}"`, '').split('\n')
  return `It cannot be read (${cause.replace(/\p{Cc}/gu, '').trim()}). Check that it is whole, and in the format that its name says.`
}

function tableName(file: string, part = ''): string {
  const stem = basename(file).replace(/(?<=.)(\.\w+)?(\.gz)?$/i, '')
  const words = `${stem} ${part}`
    .normalize()
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['file']
  return words.join('_').replace(/^(?=\d)/, 't_')
}

function columnName(heading: string): string {
  const oneLine = heading.replace(/[\s\p{Cc}]+/gu, ' ')
  return oneLine.trim().normalize()
}

async function isEmpty(sql: Sql, rows: string, cell: string): Promise<boolean> {
  return (await sql(`SELECT 1 FROM ${rows} AND trim(${cell}) <> '' LIMIT 1`)).length === 0
}

async function createView(load: Load, raw: RawTable, view: string): Promise<Omit<DataTable, 'name' | 'file'>> {
  const { readings, rows } = await readWithoutTotals(load, raw)
  const taken = new Set<string>()
  const columns: (Reading & { name: string; cell: string; source: string })[] = []
  for (const [index, reading] of readings.entries()) {
    const { name = '', type } = raw.columns[index] ?? {}
    const cell = `c${index}`
    if (!name && !type && (await isEmpty(load.sql, rows, cell))) continue
    const label = distinctName(columnName(name) || `column_${index + 1}`, taken)
    columns.push({ ...reading, name: label, cell, source: type ? cell : cleaned(cell) })
  }
  await load.sql(`CREATE VIEW ${identifier(view)} AS
    SELECT ${columns.map(({ read, cell, name }) => `${read(`cells.${cell}`)} AS ${identifier(name)}`).join(', ')}
    FROM (SELECT ${columns.map(({ source, cell }) => `${source} AS ${cell}`).join(', ')} FROM ${rows}) AS cells`)
  const [counted] = await load.sql<{ rows: bigint }>(`SELECT count(*) AS rows FROM ${rows}`)
  const notes = columns.flatMap(({ name, note }) => (note ? [`The column ${quoted(name)} ${note}`] : []))
  return {
    rows: Number(counted?.rows),
    columns: columns.map(({ name, type }) => ({ name, type })),
    notes: [...raw.notes, ...notes],
  }
}

/** The word "Total" would turn a column of dates into text, so suspect rows are set aside until they are judged. */
async function readWithoutTotals(
  { sql, options }: Load,
  raw: RawTable,
): Promise<{ readings: Reading[]; rows: string }> {
  const without = (left: Suspect[]): string =>
    `${raw.id} WHERE ${left.length > 0 ? `rowid NOT IN (${left.map(({ row }) => row).join(', ')})` : 'true'}`
  const suspects = options.totals === 'keep' ? [] : await findSuspects(sql, raw)
  const readings = await readColumns(sql, raw, without(suspects), options)
  const totals = await confirmTotals(sql, raw, suspects, readings, options)
  const rows = without(totals)
  return { rows, readings: totals.length === suspects.length ? readings : await readColumns(sql, raw, rows, options) }
}
