import { createHash } from 'node:crypto'

const MAX_ENTRIES = 20_000

/**
 * What each run last saw of a file or note, so that it cannot overwrite a change that it has not seen. The oldest
 * entries are forgotten, as all are in a new process; a run may write to what it has no entry for.
 */
export class SeenVersions {
  private readonly digests = new Map<string, string>()

  record(runId: string, name: string, content: Buffer | string): void {
    const key = keyOf(runId, name)
    this.digests.delete(key)
    this.digests.set(key, digestOf(content))
    const [oldest] = this.digests.keys()
    if (oldest && this.digests.size > MAX_ENTRIES) this.digests.delete(oldest)
  }

  hasChanged(runId: string, name: string, content: Buffer | string): boolean {
    const seen = this.digests.get(keyOf(runId, name))
    return seen !== undefined && seen !== digestOf(content)
  }
}

const queues = new Map<string, Promise<unknown>>()

/** Runs the changes to one thing in order, across all the runs in this process. */
export async function inOrder<Value>(key: string, change: () => Promise<Value>): Promise<Value> {
  const result = (queues.get(key) ?? Promise.resolve()).then(change, change)
  queues.set(key, result)
  try {
    return await result
  } finally {
    if (queues.get(key) === result) queues.delete(key)
  }
}

export function digestOf(content: Buffer | string): string {
  return createHash('sha256').update(content).digest('hex')
}

function keyOf(runId: string, name: string): string {
  return JSON.stringify([runId, name])
}
