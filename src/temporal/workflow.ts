// The one workflow. It runs in Temporal's sandbox and knows a run by its id alone, so nothing else enters its history.
// A newer worker replays the histories of an older one, so a change to the order of its commands needs `patched`.

import { continueAsNew, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow'

export interface Activities {
  /** Drives a run for one time slice. Returns true if it has more to do at once. */
  advance(runId: string): Promise<boolean>
}

/** A worker that takes a workflow over replays its history, so the history is kept short. */
const SLICES_PER_HISTORY = 20

const { advance } = proxyActivities<Activities>({
  // A slice ends only between actions, and the run's own limits bound those. It is the heartbeat that finds the dead.
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '8 seconds',
  // After the last attempt the run is still due, so the sweep starts a new workflow for it.
  retry: { initialInterval: '250 milliseconds', maximumInterval: '30 seconds', maximumAttempts: 30 },
})

/** Advances a run until it rests, and then ends: a run that waits costs Temporal nothing. A wake-up starts it anew. */
export async function lapwiseRun(runId: string): Promise<void> {
  let isDue = true
  setHandler(defineSignal('wake'), () => void (isDue = true))

  for (let slice = 0; isDue; slice++) {
    if (slice === SLICES_PER_HISTORY) return continueAsNew<typeof lapwiseRun>(runId)
    isDue = false
    if (await advance(runId)) isDue = true
  }
}
