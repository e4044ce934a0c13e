// The small pieces in which text is shown. Whatever a model or a tool wrote only ever becomes a text node.

import type { ComponentChildren, JSX } from 'preact'
import { useState } from 'preact/hooks'
import { headOf } from '../../core/clip.ts'
import type { ImagePart } from '../../core/messages.ts'
import { whole } from '../../views/figures.ts'
import type { Status } from '../../views/trace.ts'

const FOLDED = { lines: 12, chars: 1200 }
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' })
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })
const MINUTE_MS = 60_000

/** Long text shows its start until it is asked for the rest. */
export function Folded({ text, kind }: { text: string; kind: 'prose' | 'thought' | 'code' }): JSX.Element | null {
  const [isOpen, setOpen] = useState(false)
  const all = kind === 'code' ? text.trimEnd() : text.trim()
  if (all === '') return null
  const start = headOf(all, FOLDED.chars).split('\n', FOLDED.lines).join('\n')
  const isLong = all.length - start.length > 200
  return (
    <div class={kind}>
      {isLong && !isOpen ? `${start.trimEnd()} …` : all}
      {isLong && (
        <button class="link" onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : `Show all ${whole(all.length)} characters`}
        </button>
      )}
    </div>
  )
}

/** A `<details>` whose body is made only while it is open. It opens or closes when `isOpen` changes. */
export function Disclosure(props: {
  class: string
  summary: ComponentChildren
  isOpen?: boolean
  children: () => ComponentChildren
}): JSX.Element {
  const { isOpen: byDefault = false } = props
  const [choice, setChoice] = useState<{ isOpen: boolean; byDefault: boolean }>()
  const isOpen = choice?.byDefault === byDefault ? choice.isOpen : byDefault
  function toggle(event: Event): void {
    event.preventDefault()
    setChoice({ isOpen: !isOpen, byDefault })
  }
  return (
    <details class={props.class} open={isOpen}>
      <summary onClick={toggle}>{props.summary}</summary>
      {isOpen && <div class="body">{props.children()}</div>}
    </details>
  )
}

export function Images({ images }: { images: ImagePart[] }): JSX.Element {
  return (
    <>
      {images.map(({ mediaType, data }) => (
        <img src={`data:${mediaType};base64,${data}`} alt="As shown to the model" />
      ))}
    </>
  )
}

export function StatusMark({ status }: { status: Status }): JSX.Element {
  return <span class={`status ${status}`}>{status}</span>
}

export function Problem({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null
}

export function When({ at, relative }: { at: number; relative?: boolean }): JSX.Element {
  return <time title={new Date(at).toString()}>{relative ? ago(at) : CLOCK.format(at)}</time>
}

function ago(at: number): string {
  const minutes = Math.floor((Date.now() - at) / MINUTE_MS)
  if (minutes < 1) return 'just now'
  if (minutes < 60) return `${minutes} min ago`
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : DAY.format(at)
}
