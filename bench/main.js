import { parseArgs } from 'node:util'
import { openArena } from './arena.js'
import { compare } from './compare.js'
import { PROBES } from './probes.js'
import { ROWS } from './rows.js'

const SHORT = { rows: 'laps-100,cold,arguments,sqlite', contenders: 'floor,lapwise' }

const { values } = parseArgs({
  options: {
    rows: { type: 'string' },
    contenders: { type: 'string' },
    rounds: { type: 'string', default: '9' },
    'peer-rounds': { type: 'string', default: '3' },
    short: { type: 'boolean' },
  },
})
const options = { ...(values.short && SHORT), ...values }

function refuse(message) {
  console.error(message)
  process.exit(2)
}

function chosen(flag, known) {
  const names = options[flag]?.split(',') ?? known
  if (names.every((name) => known.includes(name))) return names
  return refuse(`--${flag} takes any of these, with commas between them: ${known.join(', ')}.`)
}

function count(flag) {
  return /^[1-9]\d*$/.test(options[flag]) ? Number(options[flag]) : refuse(`--${flag} takes a whole number above 0.`)
}

if (parseInt(process.versions.node) < 24)
  refuse(`The benchmark needs Node 24 or later, and this is ${process.version}.`)
const all = [...ROWS, ...PROBES]
const rows = chosen(
  'rows',
  all.map(({ name }) => name),
)
const contenders = chosen('contenders', ['floor', 'lapwise', ...new Set(ROWS.flatMap(({ others }) => others))])
const settings = { contenders, rounds: count('rounds'), peerRounds: count('peer-rounds') }

console.log(`Node ${process.version}. Times are CPU times: the median, with the range in brackets.`)
const arena = await openArena()
try {
  for (const row of all.filter(({ name }) => rows.includes(name))) {
    console.log(`\n${row.title} (${row.name})`)
    await (row.probe ? row.probe(arena, settings) : compare(arena, row, settings))
  }
} finally {
  arena.close()
}
