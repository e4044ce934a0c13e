import { randomBytes } from 'node:crypto'
import { lstatSync, readlinkSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { SETTINGS } from '../files/sensitive.ts'
import { contains, type Workspace } from '../files/workspace.ts'
import type { Finished } from './process.ts'

/**
 * A mount can guard neither a missing path nor a link, so a command could create settings there. Any that appear are
 * renamed when it ends, with a notice in its output.
 */
export async function withoutNewSettings(workspace: Workspace, command: () => Promise<Finished>): Promise<Finished> {
  const { root, settings } = workspace
  const paths = [...SETTINGS.map((name) => join(root, name)), ...settings.filter((path) => contains(root, path))]
  const before = new Map(paths.map((path) => [path, stateOf(path)]))
  const [outcome] = await Promise.allSettled([command()])
  const planted = [...before].filter(([path, state]) => ![state, 'missing'].includes(stateOf(path)))
  const notices = planted.map(([path]) => setAside(path, workspace))
  if (outcome.status === 'rejected') throw outcome.reason
  return { ...outcome.value, output: [outcome.value.output.trimEnd(), ...notices].join('\n') }
}

function setAside(path: string, workspace: Workspace): string {
  const aside = `${path}.unapproved-${randomBytes(3).toString('hex')}`
  renameSync(path, aside)
  return `[Creating ${workspace.nameOf(path)} needs approval, so it was renamed to ${workspace.nameOf(aside)}.]`
}

function stateOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats) return 'missing'
  return stats.isSymbolicLink() ? `link to ${readlinkSync(path)}` : 'present'
}
