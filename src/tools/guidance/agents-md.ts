import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../../core/errors.ts'
import { checkOptions, invalid } from '../../core/options.ts'
import { proseOf } from '../files/disk.ts'
import {
  ancestorsOf,
  contains,
  repositoryOf,
  Workspace,
  WORKSPACE_OPTIONS,
  type WorkspaceOptions,
} from '../files/workspace.ts'

const MAX_BYTES = 128 * 1024

const PREFACE =
  'The project gives these instructions. Where they differ, the later one holds. A folder further down may have an ' +
  'AGENTS.md of its own: read it before you change files there.'

/** The `AGENTS.md` files from the top of the repository down to `root`, as instructions. Empty if there are none. */
export async function projectInstructions(options: WorkspaceOptions = {}): Promise<string> {
  checkOptions('projectInstructions()', options, WORKSPACE_OPTIONS)
  const workspace = new Workspace(options)
  const top = repositoryOf(workspace.root) ?? workspace.root
  // A cloned repository could link AGENTS.md to any file of the user's, so it is held to the rules for tools.
  const repository = new Workspace({ root: top, hidden: workspace.hidden })
  const folders = [...ancestorsOf(workspace.root), workspace.root].filter((folder) => contains(top, folder))
  const sections: string[] = []
  for (const path of folders.flatMap(instructionFiles)) {
    const text = await read(path, repository)
    if (text) sections.push(`# ${workspace.nameOf(path)}\n\n${text}`)
  }
  return sections.length === 0 ? '' : [PREFACE, ...sections].join('\n\n')
}

function instructionFiles(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => name.toLowerCase() === 'agents.md')
  return names
    .sort()
    .slice(0, 1)
    .map((name) => join(folder, name))
}

async function read(path: string, repository: Workspace): Promise<string> {
  try {
    return await proseOf(repository.locate(path, 'read'), MAX_BYTES)
  } catch (error) {
    throw invalid(`Cannot load the project's instructions: ${messageOf(error)}`)
  }
}
