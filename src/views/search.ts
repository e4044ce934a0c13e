import type { Item, TracedCall } from './timeline.ts'
import type { Trace } from './trace.ts'

export interface ItemFilter {
  text: string
  /** Only faults, warnings, stops, and laps with a call that went wrong. */
  onlyProblems: boolean
}

/** A lap matches too where something in one of its subagents does. */
export function itemsMatching(trace: Trace, filter: ItemFilter): Item[] {
  const wanted = filter.text.toLowerCase()
  const holdsText = (item: Item): boolean => textsOf(item).some((text) => text?.toLowerCase().includes(wanted))
  const leadsToMatch = ({ childId = '' }: TracedCall): boolean => {
    const child = trace.subagents.get(childId)
    return child !== undefined && itemsMatching(child, filter).length > 0
  }
  return trace.items.filter((item) => {
    const matches = (!filter.onlyProblems || isProblem(item)) && (wanted === '' || holdsText(item))
    return matches || (item.kind === 'lap' && item.calls.some(leadsToMatch))
  })
}

function isProblem(item: Item): boolean {
  if (item.kind === 'lap')
    return item.stop !== 'end' || item.calls.some(({ result }) => result && result.outcome !== 'ok')
  if (item.kind === 'end') return item.status !== 'completed'
  return item.kind === 'fault' || ('isWarning' in item && item.isWarning === true)
}

function textsOf(item: Item): (string | undefined)[] {
  if (item.kind === 'fault') return [item.error?.code, item.error?.message]
  if (item.kind !== 'lap') return ['title' in item ? item.title : undefined, 'text' in item ? item.text : undefined]
  const calls = item.calls.flatMap(({ tool, input, result }) => [tool, ...argumentTexts(input), result?.text])
  return [item.reasoning, item.text, ...calls]
}

function argumentTexts(input: unknown): string[] {
  return typeof input === 'object' && input ? Object.values(input).flatMap(argumentTexts) : [String(input)]
}
