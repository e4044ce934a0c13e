import { median, printFigure, printVerdict } from './report.js'
import { PEERS } from './rows.js'

/** Measures one row. The contenders take turns, so that a busy spell on the machine falls on them all. */
export async function compare(arena, row, { contenders, rounds, peerRounds }) {
  const { plan, runs, warmUpLaps, isStored } = row
  const expected = { laps: warmUpLaps + runs * plan.laps, answers: runs + Math.sign(warmUpLaps) }
  const names = ['floor', 'lapwise', ...row.others].filter((name) => contenders?.includes(name) ?? true)
  const samples = new Map(names.map((name) => [name, []]))

  for (let round = 0; round < rounds; round++) {
    const due = names.filter((name) => round < peerRounds || !row.others.includes(name))
    for (const contender of round % 2 === 0 ? due : due.toReversed()) {
      const job = { contender, plan, runs, warmUpLaps, isStored, expected }
      samples.get(contender).push(await arena.measure('sample.js', job))
    }
  }
  for (const measure of row.measures) printMeasure(row, measure, samples)
}

function printMeasure(row, { unit, of, targets }, samples) {
  const medians = {}
  for (const [name, taken] of samples) {
    const values = taken.map((sample) => of(sample, row))
    medians[name] = median(values)
    printFigure(name, medians[name], unit, values)
  }
  const { lapwise, floor } = medians
  const peers = PEERS.flatMap((name) => medians[name] ?? [])
  if (lapwise && floor) printVerdict('lapwise / floor', lapwise / floor, targets.floor)
  if (lapwise && targets.peer && peers.length > 0) {
    printVerdict('lapwise / best peer', lapwise / Math.min(...peers), targets.peer)
  }
}
