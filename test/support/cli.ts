import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { onTestFinished } from 'vitest'
import { tempFolder } from './folders.ts'

const inRepository = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url))
const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href

/** The command line, run from its source. */
export const FROM_SOURCE = [process.execPath, '--import', TSX, inRepository('src/cli/main.ts')]

export interface Exited {
  code: number | null
  stdout: string
  stderr: string
}

export interface Started {
  child: ChildProcessWithoutNullStreams
  /** What it has printed so far. */
  seen: { stdout: string; stderr: string }
  exited: Promise<Exited>
}

export interface CommandOptions {
  cwd?: string
  env?: Record<string, string | undefined>
  /** Piped in. `null` leaves standard input open and silent. */
  input?: string | Buffer | null
}

/** One user of the command line, with a project folder and a home folder of their own. */
export interface Cli {
  folder: string
  /** The path of the default store, which does not exist at first. */
  store: string
  env: Record<string, string | undefined>
  run: (args: string[], options?: CommandOptions) => Promise<Exited>
  /** For a command that is signalled or that serves. It is killed when the test ends. */
  start: (args: string[], options?: CommandOptions) => Started
}

/** None of this process's keys or settings reach the command. Agent files can import from 'lapwise'. */
export function cli(
  files: Record<string, string | Buffer> = {},
  variables: Record<string, string | undefined> = {},
  [program, ...leading] = FROM_SOURCE,
): Cli {
  const folder = tempFolder(files)
  const home = tempFolder()
  const env = { PATH: process.env.PATH, HOME: home, TSX_TSCONFIG_PATH: inRepository('tsconfig.json'), ...variables }

  function start(args: string[], { cwd = folder, input = '', ...options }: CommandOptions = {}): Started {
    const child = spawn(program!, [...leading, ...args], { cwd, env: { ...env, ...options.env } })
    const seen = { stdout: '', stderr: '' }
    child.stdout.setEncoding('utf8').on('data', (text: string) => (seen.stdout += text))
    child.stderr.setEncoding('utf8').on('data', (text: string) => (seen.stderr += text))
    child.stdin.on('error', () => undefined)
    if (input !== null) child.stdin.end(input)
    const exited = once(child, 'close').then(([code]) => ({ code, ...seen }))
    onTestFinished(async () => {
      child.kill('SIGKILL')
      await exited
    })
    return { child, seen, exited }
  }

  const store = join(home, '.local/state/lapwise/runs.db')
  return { folder, store, env, start, run: (args, options) => start(args, options).exited }
}
