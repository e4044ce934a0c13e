import { LapwiseError, messageOf } from '../core/errors.ts'
import type { ToolStarted } from '../core/events.ts'
import { closed } from '../core/recovery.ts'
import type { Call } from '../core/state.ts'
import * as say from '../core/wording.ts'
import type { Driver } from './driver.ts'
import type { Kit } from './kit.ts'
import { observe } from './observe.ts'
import { type Cleared, screen } from './screen.ts'

const DEFAULT_TIMEOUT_SECONDS = 300

/** Runs calls side by side. None starts before its intent is stored, and each result is stored as it arrives. */
export async function runTools(driver: Driver, kit: Kit, calls: Call[]): Promise<void> {
  const basis = driver.state.seq
  const { cleared, events } = await screen(driver, kit, calls)
  const intents = cleared.map(({ call: { part }, tool: { effect, idempotent } }): ToolStarted => {
    return { type: 'tool.started', call: part.id, tool: part.name, effect, idempotent }
  })
  if (events.length + intents.length === 0 || !(await driver.intend([...events, ...intents], basis))) return
  await allSettled(cleared.map((each) => runTool(driver, kit, each)))
}

/** A call that is left without a result here is taken up by the recovery rules. */
async function runTool(driver: Driver, kit: Kit, { call, tool, input }: Cleared): Promise<void> {
  const idempotencyKey = `${driver.state.nonce}-${call.part.id}`
  const seconds = tool.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS
  const run = (signal: AbortSignal): unknown => tool.run(input, { ...kit.contextWith(signal), idempotencyKey })
  const attempt = await driver.attempt(seconds, run, call.part.id)

  switch (attempt.type) {
    case 'done':
      return driver.report(await observe(driver, kit, call, 'ok', attempt.value))
    case 'threw': {
      // That a repeat failed says nothing about the attempt that was interrupted.
      const isRepeat = call.attempts > 1 && tool.effect !== 'read'
      const isUnknown = isRepeat || (attempt.error instanceof LapwiseError && attempt.error.code === 'outcome_unknown')
      const message = messageOf(attempt.error)
      const text = isUnknown ? say.outcomeUnknown(message) : `Error: ${message}`
      return driver.report(await observe(driver, kit, call, isUnknown ? 'unknown' : 'error', text))
    }
    case 'timed-out':
      if (tool.effect === 'read') return driver.report(closed(call, 'error', say.timedOut(seconds)))
      if (tool.effect === 'destructive' || tool.idempotent) return
      return driver.report(closed(call, 'unknown', say.outcomeUnknown(say.timedOut(seconds))))
    case 'interrupted':
      return
  }
}

/** Lets all the work end before a failure goes on, so that nothing is still running when the lease is given up. */
export async function allSettled(work: Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) if (outcome.status === 'rejected') throw outcome.reason
}
