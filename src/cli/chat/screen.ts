import { createInterface, type Interface, type Key } from 'node:readline'
import type { ReadStream } from 'node:tty'
import stringWidth from 'string-width'
import { type Output, stdout } from '../terminal.ts'

/** What the person at the keyboard does. */
export interface Keys {
  onLine(text: string): void
  /** Ctrl-C, with nothing typed. */
  onInterrupt(): void
  /** Ctrl-D, or the terminal has gone. */
  onEnd(): void
}

const MARK_PASTES = '\x1b[?2004h'
const STOP_MARKING_PASTES = '\x1b[?2004l'

/** A transcript that scrolls, above a few live lines and the line that is being typed. */
export class Screen implements Output {
  readonly paint = stdout.paint
  readonly #editor: Interface
  #live: string[] = []
  #label = '> '
  /** The earlier lines of a message: pasted, or ended with a backslash. */
  #draft: string[] = []
  #isPasting = false
  #isClosed = false

  constructor(keyboard: ReadStream, keys: Keys) {
    this.#editor = createInterface({ input: keyboard, output: process.stdout, terminal: true, historySize: 200 })
    this.#editor.on('line', (text) => this.#takeLine(text, keys))
    this.#editor.on('SIGINT', () => (this.takeTyped().text === '' ? keys.onInterrupt() : undefined))
    this.#editor.on('SIGCONT', () => this.#editor.prompt(true))
    this.#editor.once('close', () => {
      this.#erase(this.#editor.getCursorPos().rows)
      this.#isClosed = true
      process.stdout.write(STOP_MARKING_PASTES)
      keys.onEnd()
    })
    keyboard.on('keypress', (_text, { name }: Key) => {
      if (name === 'paste-start' || name === 'paste-end') this.#isPasting = name === 'paste-start'
    })
    process.stdout.write(MARK_PASTES)
    this.#draw()
  }

  get columns(): number {
    return stdout.columns
  }

  /** Adds to the transcript. */
  line(text = ''): void {
    if (this.#isClosed) return stdout.line(text)
    const { rows } = this.#editor.getCursorPos()
    this.#erase(rows)
    // The editor begins each redraw by moving up over the rows that it last drew, so it is given as many blank ones.
    process.stdout.write(`${text}\n${'\n'.repeat(rows)}`)
    this.#draw()
  }

  /** Replaces the live lines. Where they would not fit on the screen, the first are left out. */
  show(live: string[]): void {
    let room = (process.stdout.rows || 24) - 6
    const cut = live.findLastIndex((line) => (room -= this.#rowsOf(line)) < 0)
    this.#live = live.slice(cut + 1)
    this.#draw()
  }

  /** Sets what stands before the cursor. */
  label(text = '> '): void {
    this.#label = text
    this.#draw()
  }

  /** Clears what has been typed so far. `restore` puts it back. */
  takeTyped(): { text: string; restore: () => void } {
    const [draft, line] = [this.#draft, this.#editor.line]
    this.#draft = []
    this.#type('')
    const restore = (): void => {
      this.#draft = draft
      this.#type(line)
    }
    return { text: [...draft, line].join('\n'), restore }
  }

  close(): void {
    this.#editor.close()
  }

  #takeLine(text: string, keys: Keys): void {
    // Enter has left the live lines and the typed one behind, above the cursor.
    const left = `${this.#editor.getPrompt()}${text} `.split('\n')
    this.#erase(left.reduce((rows, line) => rows + this.#rowsOf(line), 0))
    const goesOn = this.#isPasting || text.endsWith('\\')
    this.#draft.push(goesOn && !this.#isPasting ? text.slice(0, -1) : text)
    const message = goesOn ? undefined : this.#draft.splice(0).join('\n')
    this.#draw()
    if (message !== undefined) keys.onLine(message)
  }

  #type(text: string): void {
    if (this.#isClosed) return
    this.#editor.write(null, { ctrl: true, name: 'e' })
    this.#editor.write(null, { ctrl: true, name: 'u' })
    this.#editor.write(text)
    this.#draw()
  }

  #draw(): void {
    if (this.#isClosed) return
    const draft = this.#draft.length > 0 ? this.paint('dim', `[${this.#draft.length} more] `) : ''
    this.#editor.setPrompt([...this.#live, this.paint('bold', this.#label) + draft].join('\n'))
    this.#editor.prompt(true)
  }

  #erase(rowsUp: number): void {
    process.stdout.write(`${rowsUp > 0 ? `\x1b[${rowsUp}A` : ''}\r\x1b[J`)
  }

  #rowsOf(line: string): number {
    return Math.max(1, Math.ceil(stringWidth(line) / this.columns))
  }
}
