import type { Command } from 'commander'
import { exportRun } from '../../runtime/export.ts'
import { findRun } from '../ids.ts'
import { type StoreFlags, storeOption, withStore } from '../store.ts'

export function register(program: Command): void {
  program
    .command('export')
    .description('write a run, with its subagents and blobs, to standard output as JSON Lines')
    .argument('<id>', 'a run, or the start of its id')
    .addOption(storeOption())
    .action(writeExport)
}

function writeExport(prefix: string, flags: StoreFlags): Promise<void> {
  return withStore(flags, 'existing', async (store) => {
    const { id } = await findRun(store, prefix)
    for await (const line of exportRun(store, id)) if (!(await written(line))) return
  })
}

/** Waits for a slow reader, so that the export never piles up in memory. False once nothing more can be written. */
function written(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)))
}
