import { type Dirent, existsSync, realpathSync, statSync } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { isSecret, isSecretFolder, isSetting, PACKAGE_FOLDERS } from '../files/sensitive.ts'
import { ancestorsOf, contains, type Workspace } from '../files/workspace.ts'

/** Real paths that exist, and that a sandbox must cover. */
export interface Guarded {
  unreadable: string[]
  readOnly: string[]
}

/** Where programs keep logins, and where people export keys, beside the names that count as secrets anywhere. */
const HOME_SECRETS = [
  '.bash_history .bash_profile .bashrc .profile .zprofile .zsh_history .zshenv .zshrc .config/fish .local/share/fish',
  '.docker .config/gcloud .config/gh .config/git/credentials .config/rclone .terraform.d .vault-token .password-store',
  '.cargo/credentials.toml .gem/credentials .gradle/gradle.properties .m2/settings.xml .cache/huggingface/token',
  '.local/share/keyrings .mozilla .config/google-chrome .config/chromium',
  '.lapwise .claude.json .claude/.credentials.json .codex',
].flatMap((line) => line.split(' '))

/** Finds what to cover. It runs before each command, since the last one may have changed the workspace. */
export async function survey(workspace: Workspace): Promise<Guarded> {
  const found: Guarded = { unreadable: [...workspace.hidden], readOnly: [...workspace.settings] }
  await walk(workspace.root, found)
  found.unreadable.push(...(await secretsAround(workspace.root)), ...(await sockets()))
  const unreadable = outermost(realPaths(found.unreadable).filter((path) => !contains(path, workspace.root)))
  const readOnly = outermost(realPaths(found.readOnly).filter((path) => contains(workspace.root, path)))
  return { unreadable, readOnly: readOnly.filter((path) => !unreadable.some((folder) => contains(folder, path))) }
}

async function walk(folder: string, found: Guarded): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => undefined)
  // A command could restore the permissions of a folder that cannot be surveyed, and read what is in it.
  if (!entries) found.unreadable.push(folder)
  const folders: string[] = []
  for (const entry of entries ?? []) {
    const { name } = entry
    if (isSetting(name)) found.readOnly.push(join(folder, name))
    if (holdsSecrets(entry)) found.unreadable.push(join(folder, name))
    else if (entry.isDirectory() && name !== '.git' && !PACKAGE_FOLDERS.has(name)) folders.push(join(folder, name))
  }
  await Promise.all(folders.map((each) => walk(each, found)))
}

/** Secrets in the home folder, and in the folders above the workspace, such as the top of a monorepo. */
async function secretsAround(root: string): Promise<string[]> {
  const paths = HOME_SECRETS.map((name) => join(homedir(), name))
  for (const folder of new Set([homedir(), ...ancestorsOf(root)])) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (holdsSecrets(entry)) paths.push(join(folder, entry.name))
    }
  }
  return paths
}

/** A folder called `.env` is a Python environment. */
function holdsSecrets(entry: Dirent): boolean {
  return entry.isDirectory() ? isSecretFolder(entry.name) : isSecret(entry.name)
}

/** A socket with a path, such as Docker's, can be reached with no network and on a read-only mount. */
async function sockets(): Promise<string[]> {
  const table = await readFile('/proc/net/unix', 'utf8').catch(() => '')
  const paths = new Set(table.match(/(?<=\d )\/.*/g))
  return [...paths].filter((path) => existsSync(path) && statSync(path).isSocket())
}

function realPaths(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path))
}

function outermost(paths: string[]): string[] {
  const all = new Set(paths)
  return [...all].filter((path) => !ancestorsOf(path).some((folder) => all.has(folder)))
}
