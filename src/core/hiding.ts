import { mapStrings, parseArguments } from './arguments.ts'
import { gistOf } from './clip.ts'
import type { Stub } from './events.ts'
import type { Entry, History } from './history.ts'
import { type CallPart, textOf, type ToolResult } from './messages.ts'
import type { Price } from './money.ts'
import * as say from './wording.ts'

/** A result, or a call's arguments, that is old enough and long enough to hide. */
export interface Hideable {
  target: ToolResult | CallPart
  /** The index of its entry. */
  entry: number
  /** About how many bytes hiding it would save. */
  saving: number
  /** For how many laps it could have been hidden already. */
  lapsCarried: number
}

const GIST_CHARS = 80
const STUB_CHARS = GIST_CHARS + 50
/** Shorter text is not worth a stub. */
const LONG_CHARS = 250
const IMAGE_CHARS = 6000
/** A smaller saving is not worth a compaction. */
const WORTHWHILE_BYTES = 4000
/** Against the input price, where a model's own cache prices are not known. */
const TYPICAL_CACHE = { read: 0.1, write: 1.25 }

/** What could be hidden if the last `keep` results stay, oldest first. */
export function hideables({ entries }: History, keep: number): Hideable[] {
  const found: Hideable[] = []
  const pointedTo = new Set<number>()
  const pinned = new Set<string>()
  let results = 0
  let lapsCarried = 0

  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index]
    if (entry?.kind === 'reply' && lapsCarried > 0) {
      for (const target of longCalls(entry)) {
        found.push({ target, entry: index, saving: argumentSaving(target), lapsCarried })
      }
    }
    if (entry?.kind !== 'results') continue

    if (results + entry.marks.length > keep) lapsCarried++
    for (let at = entry.marks.length - 1; at >= 0; at--) {
      const [mark, target] = [entry.marks[at], entry.message.results[at]]
      const isKept = ++results <= keep
      if (!mark || !target || mark.hidden) continue
      if (isKept && mark.repeats !== undefined) pointedTo.add(mark.repeats)
      if (mark.pinned && !pinned.has(target.name)) pinned.add(target.name)
      else if (!isKept && !pointedTo.has(target.id) && charsOf(target) > LONG_CHARS) {
        found.push({ target, entry: index, saving: charsOf(target) - STUB_CHARS, lapsCarried })
      }
    }
  }
  return found.filter(({ saving }) => saving > 0).reverse()
}

export function savingOf(candidates: Hideable[]): number {
  return candidates.reduce((sum, { saving }) => sum + saving, 0)
}

/** The fewest of the oldest candidates that save this many bytes. */
export function oldestSaving(candidates: Hideable[], bytes: number): Hideable[] {
  let saved = 0
  const last = candidates.findIndex(({ saving }) => (saved += saving) >= bytes)
  return last === -1 ? candidates : candidates.slice(0, last + 1)
}

/**
 * Hiding makes the provider cache all that follows the first cut again. Nobody knows how many laps are still to come,
 * so this is the rent-or-buy rule: hide once carrying the text has cost as much as that rewrite would.
 */
export function paysToHide(
  history: History,
  candidates: Hideable[],
  price: Price | undefined,
  isCold: boolean,
): boolean {
  const [first] = candidates
  const saving = savingOf(candidates)
  if (!first || saving < WORTHWHILE_BYTES) return false
  if (isCold) return true

  const { read, write } = cachePrices(price)
  const following = history.entries.slice(first.entry).reduce((sum, { size }) => sum + size.bytes, 0)
  const rewrite = (following - saving) * (write - read)
  const carried = candidates.reduce((sum, each) => sum + each.saving * each.lapsCarried, 0) * read
  return carried >= rewrite
}

export function stubsFor(candidates: Hideable[]): Stub[] {
  const stubs = new Map<number, Stub>()
  for (const { target } of candidates) {
    const stub = stubs.get(target.id) ?? { call: target.id }
    if ('arguments' in target) stub.arguments = argumentStub(target)
    else stub.result = resultStub(target)
    stubs.set(target.id, stub)
  }
  return [...stubs.values()]
}

function cachePrices(price?: Price): { read: number; write: number } {
  if (!price || price.cacheRead === undefined || price.input === 0) return TYPICAL_CACHE
  return { read: price.cacheRead, write: price.cacheWrite ?? price.input }
}

/** A signed turn goes back exactly as it came, so its arguments stay. */
function longCalls({ message: { parts }, hidden }: Entry & { kind: 'reply' }): CallPart[] {
  if (hidden || parts.some((part) => part.echo !== undefined)) return []
  return parts.filter((part): part is CallPart => part.type === 'call' && part.arguments.length > LONG_CHARS)
}

const argumentStubs = new WeakMap<CallPart, string>()

/** The same arguments with stubs for their long strings, so that short ones such as a path stay in view. */
function argumentStub(call: CallPart): string {
  let stub = argumentStubs.get(call)
  if (stub === undefined) {
    const parsed = parseArguments(call)
    const shorten = (text: string): string =>
      text.length > LONG_CHARS ? `${say.stub(call.id, text.length, true)} ${gistOf(text, GIST_CHARS)}` : text
    stub = parsed.ok ? mapStrings(parsed.value, shorten) : call.arguments
    argumentStubs.set(call, stub)
  }
  return stub
}

function argumentSaving(call: CallPart): number {
  const stub = argumentStub(call)
  return say.containsStub(stub) ? call.arguments.length - stub.length : 0
}

function resultStub(result: ToolResult): string {
  return `${say.stub(result.id, charsOf(result), false)} ${gistOf(textOf(result.content) || 'an image', GIST_CHARS)}`
}

function charsOf({ content }: ToolResult): number {
  return content.reduce((sum, part) => sum + (part.type === 'text' ? part.text.length : IMAGE_CHARS), 0)
}
