// Lapwise against itself: what must not grow as runs get longer or more numerous.

import { median, printFigure, printVerdict } from './report.js'

const [SHORT, LONG] = [200, 2000]
const [SOME, MANY] = [2000, 10_000]
/** Room for noise. A cost that grew with the length of the run would come to several times this. */
const FLAT = 1.25
/** About 50 bytes a run, which is less than an entry in a map. */
const NO_LEAK = 1.05
const flags = ['--expose-gc']

export const PROBES = [
  { name: 'flat', title: 'A lap on default settings, in a short run and a long one', probe: flat },
  { name: 'resume', title: 'Resuming from SQLite', probe: resume },
  { name: 'leak', title: 'Finished runs on SQLite', probe: leak },
]

async function flat(arena) {
  const lengths = [LONG / 2, SHORT, SHORT, LONG, SHORT, SHORT, LONG, SHORT, SHORT, LONG]
  const expected = { laps: sum(lengths), answers: lengths.length }
  const costs = await arena.measure('probes/flat.js', { lengths, expected, flags })
  for (const unit of ['ms', 'kilobytes']) {
    const at = (laps) => median(costs.filter((_, index) => lengths[index + 1] === laps).map((cost) => cost[unit]))
    printGrowth(`${unit} a lap`, [`${SHORT} laps`, at(SHORT)], [`${LONG} laps`, at(LONG)], FLAT)
  }
}

async function resume(arena, { rounds }) {
  const lengths = [SHORT, LONG]
  const expected = { laps: sum(lengths) + rounds * lengths.length, answers: 0 }
  const times = await arena.measure('probes/resume.js', { lengths, rounds, expected, isStored: true })
  const [short, long] = lengths.map((laps, index) => [`${laps} laps`, median(times[index]) / laps])
  printGrowth('ms for each stored lap', short, long, FLAT)
}

async function leak(arena) {
  const job = { counts: [SOME, MANY], expected: { laps: MANY * 2, answers: MANY }, isStored: true, flags }
  const [before, after] = await arena.measure('probes/leak.js', job)
  const print = (gauge, unit, target) =>
    printGrowth(unit, [`${SOME} runs`, before[gauge]], [`${MANY} runs`, after[gauge]], target)
  print('held', 'MB reachable', NO_LEAK)
  print('resident', 'MB resident', FLAT)
  print('handles', 'open files and timers', 1)
}

function printGrowth(unit, [firstLabel, first], [lastLabel, last], target) {
  printFigure(firstLabel, first, unit)
  printFigure(lastLabel, last, unit)
  printVerdict('growth', last / first, target)
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0)
}
