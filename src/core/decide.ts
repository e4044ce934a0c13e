import { stepsLeft } from './budget.ts'
import { compact } from './compaction.ts'
import { callModel } from './model-call.ts'
import { end, type Next, type Now, record } from './next.ts'
import { recover } from './recovery.ts'
import { honourCancellation, settleCalls, stopIfOutOfTime } from './settle.ts'
import type { State } from './state.ts'
import { rutOf } from './stuck.ts'
import * as say from './wording.ts'

/** How many answers in a row may fail their check, with no tool call between them. */
const MAX_REJECTIONS = 3

/** What happens next in a turn that has not ended. The first rule with something to say wins. */
export function decide(state: State, now: Now): Next {
  return (
    recover(state) ??
    honourCancellation(state) ??
    settleCalls(state, now) ??
    finishIfAnswered(state, now) ??
    stopAtLimits(state, now) ??
    noticeIfStuck(state) ??
    compact(state, now) ??
    callModel(state, now)
  )
}

function finishIfAnswered(state: State, now: Now): Next | undefined {
  const { answer, lastCheck, course } = state
  if (answer?.accepted) return end({ status: 'completed' })
  if (answer) return stopIfOutOfTime(state, now) ?? { do: 'check-answer' }
  if (!lastCheck || course.rejections < MAX_REJECTIONS) return undefined

  const isOutput = lastCheck.check === 'output'
  const what = isOutput ? 'did not fit the output schema' : 'failed the check'
  const message = `${MAX_REJECTIONS} answers in a row ${what}. ${lastCheck.report ?? ''}`.trim()
  return end({ status: 'failed', error: { code: isOutput ? 'invalid_output' : 'verify_failed', message } })
}

/** Dollars and tokens are checked where each request is reserved. */
function stopAtLimits(state: State, now: Now): Next | undefined {
  const reason = state.course.closedBy ?? (stepsLeft(state) > 0 ? undefined : 'steps')
  return reason ? end({ status: 'stopped', reason }) : stopIfOutOfTime(state, now)
}

function noticeIfStuck({ config, course, steps }: State): Next | undefined {
  const rut = config.stuck ? rutOf(course.laps) : undefined
  if (!rut || course.warnedAtStep === steps) return undefined
  if (rut.level === 'stop') return end({ status: 'stopped', reason: 'stuck', detail: `The model ${rut.description}.` })
  return record({ type: 'note.added', kind: 'stuck', text: say.stuck(rut.description) })
}
