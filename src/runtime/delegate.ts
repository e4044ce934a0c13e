import { inputOf } from '../core/arguments.ts'
import type { ChildStarted, NewEvent } from '../core/events.ts'
import { depthLeft, holdsGrant, reportOn } from '../core/grants.ts'
import { type Call, type Child, openCalls, type State } from '../core/state.ts'
import { explainStop } from '../core/stop-advice.ts'
import * as say from '../core/wording.ts'
import type { Driver } from './driver.ts'
import type { Host } from './host.ts'
import { Journal } from './journal.ts'
import type { Kit } from './kit.ts'
import { observe } from './observe.ts'
import { createRun, requestCancel } from './outside.ts'
import { allSettled } from './run-tools.ts'
import { screen } from './screen.ts'

export type DriveChild = (host: Host, journal: Journal) => Promise<unknown>

/** Starts subagents, and takes each live one as far as it will go. Returns false if there was nothing new to record. */
export async function delegate(
  driver: Driver,
  kit: Kit,
  starts: ChildStarted[],
  driveChild: DriveChild,
): Promise<boolean> {
  const { state } = driver
  const basis = state.seq
  if (starts.length > 0) {
    const calls = openCalls(state).filter(({ part }) => starts.some(({ call }) => call === part.id))
    const { cleared, events } = await screen(
      driver,
      kit,
      calls.filter(({ child }) => !child),
    )
    const mayStart = new Set(
      [...calls.filter(({ child }) => child), ...cleared.map(({ call }) => call)].map(({ part }) => part.id),
    )
    const intents = [...events, ...starts.filter(({ call }) => mayStart.has(call))]
    if (intents.length === 0 || !(await driver.intend(intents, basis))) return true
  }

  const holders = openCalls(state).filter(holdsGrant)
  await allSettled(holders.map((call) => visit(driver, kit, call, call.child, driveChild)))
  return state.seq !== basis
}

/** Every step here can be repeated, so a crash anywhere between the two journals does no harm. */
async function visit(driver: Driver, kit: Kit, call: Call, child: Child, driveChild: DriveChild): Promise<void> {
  const { state, host } = driver
  const journal = await openChild(driver, call, child)
  if (state.course.cancelled) await requestCancel(journal)
  const isGrantStale = (): boolean =>
    !state.course.cancelled && (child.grant.issue < state.limitsSeq || host.isGrantStale?.() === true)
  if (!host.scheduler) await driveChild({ ...host, signal: driver.cancelled, isGrantStale }, journal)

  const report = reportOn(call.part.id, journal.state, state.course.cancelled)
  if (report.phase === 'done') {
    const outcome = journal.state.ending?.status === 'completed' ? 'ok' : 'error'
    await driver.report(report, await observe(driver, kit, call, outcome, lastWordOf(journal.state)))
  } else {
    const hasWorked = report.phase === 'waiting' ? report.activeMs !== child.activeMs : !host.scheduler
    if (hasWorked || report.phase !== child.phase) await driver.report(report)
  }
}

/** The child's journal, with its latest grant in it. */
async function openChild({ state, host }: Driver, { part }: Call, { runId, grant }: Child): Promise<Journal> {
  const granted: NewEvent = { type: 'limits.changed', grant }
  if (!(await host.store.find(runId))) {
    const { task } = inputOf(part.arguments) as { task: string }
    const parent = { runId: state.runId, call: part.id, depthLeft: depthLeft(state) - 1 }
    const input: NewEvent = { type: 'input.received', content: [{ type: 'text', text: task.trim() || say.NO_TASK }] }
    await createRun(host.store, { id: runId, path: [...state.path, part.name], meta: state.meta, parent }, [
      granted,
      input,
    ])
  }

  const journal = await Journal.open(host.store, runId)
  await journal.amend((child) => {
    if (child.grant?.issue === grant.issue) return []
    return child.ending?.status === 'stopped' ? [granted, { type: 'turn.resumed' }] : [granted]
  })
  return journal
}

function lastWordOf(child: State): string {
  const { ending, answer, lastText } = child
  if (ending?.status === 'stopped') return say.childGaveUp(explainStop(child, ending).message, lastText)
  if (ending?.status === 'failed') return say.childGaveUp(ending.error.message, lastText)
  if (answer?.stop === 'length') return say.childGaveUp(say.ANSWER_CUT_OFF, answer.text)
  return answer?.text ?? ''
}
