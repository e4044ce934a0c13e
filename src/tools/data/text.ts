import { createReadStream, createWriteStream } from 'node:fs'
import { PassThrough } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { needsOption } from './options.ts'
import type { Load } from './raw.ts'

/** Copies a text file as UTF-8 with Unix line ends, which is all that DuckDB reads strictly. `edit` sees whole lines. */
export async function copyText(file: string, load: Load, edit = (lines: string): string => lines): Promise<void> {
  const { encoding = 'utf-8', signal } = load.options
  const tidy = (lines: string): string => edit(lines.replace(/\r\n?/g, '\n').replaceAll('\0', ''))

  async function* convert(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
    const decoder = new TextDecoder(encoding, { fatal: true })
    let rest = ''
    for await (const chunk of chunks) {
      const text = decoder.decode(chunk, { stream: true })
      // A carriage return at the very end may be half of a line break.
      const end = Math.max(text.lastIndexOf('\n'), text.slice(0, -1).lastIndexOf('\r')) + 1
      if (end > 0) yield tidy(rest + text.slice(0, end))
      rest = end > 0 ? text.slice(end) : rest + text
    }
    yield tidy(rest + decoder.decode())
  }

  try {
    const unpack = /\.gz$/i.test(file) ? createGunzip() : new PassThrough()
    await pipeline(createReadStream(file), unpack, convert, createWriteStream(load.copy), { signal })
  } catch (error) {
    if (!String((error as NodeJS.ErrnoException).code).startsWith('ERR_ENCODING')) throw error
    throw needsOption(`It cannot be read as ${encoding} text.`, 'encoding', 'its own, such as windows-1252 or utf-16le')
  }
}
