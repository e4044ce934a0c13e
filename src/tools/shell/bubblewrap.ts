import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path'
import { ancestorsOf, contains, isFolder, type Workspace } from '../files/workspace.ts'
import { type Guarded, survey } from './survey.ts'

/** The program that makes sandboxes here, or why there is none and what to do about it. */
export type Sandbox = { program: string; problem?: undefined } | { program?: undefined; problem: string }

/** What a sandbox allows beyond the workspace. */
export interface Allowances {
  network: boolean
  writable: string[]
}

/** Each command gets these empty. On the host they hold other programs' sockets and scratch files. */
const PRIVATE_FOLDERS = ['/tmp', '/var/tmp', '/run'].filter((folder) => existsSync(folder))
const GIT_ATTRIBUTES = '/dev/gitattributes'
const MAX_GUARDED = 1000

const ISOLATION = [
  ['--unshare-all', '--die-with-parent'],
  ['--cap-drop', 'ALL'],
  ['--ro-bind', '/', '/'],
  ['--dev', '/dev'],
  ['--proc', '/proc'],
  // Root may change the kernel's settings through these even with no capabilities.
  ['--ro-bind-try', '/proc/sys', '/proc/sys'],
  ...PRIVATE_FOLDERS.map((folder) => ['--tmpfs', folder]),
].flat()

/** Tries bubblewrap out, since it can be installed and still be refused by the kernel or a container. */
export function findSandbox(root: string): Sandbox {
  if (process.platform !== 'linux') {
    return { problem: 'The sandbox needs Linux. Install bubblewrap in a Linux VM or container, and run Lapwise there.' }
  }
  // `npm run` puts folders of the workspace on the PATH, and the model can write to those.
  const program = searchPath()
    .filter((folder) => !contains(root, folder))
    .map((folder) => join(folder, 'bwrap'))
    .find((path) => existsSync(path))
  if (!program) return { problem: 'Install bubblewrap to get a sandbox: sudo apt install bubblewrap (or dnf, pacman).' }
  const trial = spawnSync(program, [...ISOLATION, '/bin/sh', '-c', ':'], { encoding: 'utf8', env: {}, timeout: 10_000 })
  if (trial.status === 0) return { program }
  const cause = trial.error?.message ?? trial.stderr.trim()
  return { problem: `bubblewrap cannot start (${cause}). Allow it to create user namespaces.` }
}

/** The arguments for one command's sandbox, which needs `scratch` until it ends. A later mount covers an earlier. */
export async function sandboxArguments(
  workspace: Workspace,
  { network, writable }: Allowances,
  scratch: string,
): Promise<string[]> {
  const open = [...writable, workspace.root]
  // Only what exists can be guarded, and another run may save its first note while this command runs.
  for (const path of workspace.hidden) if (contains(workspace.root, path)) mkdirSync(dirname(path), { recursive: true })
  const guarded = await survey(workspace)
  return [
    ISOLATION,
    network ? ['--share-net', ...mount('--ro-bind-try', workspace.real('/etc/resolv.conf'))] : [],
    ...toolchains().map((folder) => mount('--ro-bind-try', folder)),
    ...open.map((folder) => mount('--bind-try', folder)),
    ...covers(guarded, open, scratch),
    ['--chdir', workspace.root, '--'],
  ].flat()
}

function covers({ unreadable, readOnly }: Guarded, open: string[], scratch: string): string[][] {
  const count = unreadable.length + readOnly.length
  if (count > MAX_GUARDED) {
    throw new Error(
      `The sandbox would have to guard ${count} paths, over its limit of ${MAX_GUARDED}. Use a smaller root.`,
    )
  }
  const shared = [...open, ...toolchains()]
  const visible = unreadable.filter((path) => !isPrivate(path) || shared.some((folder) => contains(folder, path)))
  // A mount point cannot be renamed, so a command cannot carry a guarded path off to where it is not guarded.
  const parents = new Set([...visible, ...readOnly].flatMap(ancestorsOf))
  const pinned = [...parents].filter((parent) => open.some((folder) => contains(folder, parent)))
  return [
    ...pinned.map((folder) => mount('--bind', folder)),
    ...readOnly.map((path) => mount('--ro-bind', path)),
    ...blanks(visible, scratch),
  ]
}

/** A covered folder is empty. A covered file reads as one comment, which most formats of settings accept. */
function blanks(paths: string[], scratch: string): string[][] {
  const [standIn, attributes] = [join(scratch, 'stand-in'), join(scratch, 'gitattributes')]
  writeFileSync(standIn, '# The sandbox hides this file. Its real content is unchanged.\n')
  // Git sees a covered file as changed, and `git diff` would print the committed secret.
  writeFileSync(attributes, paths.map((path) => `${basename(path).replaceAll(/[^\w.-]/g, '*')} -diff\n`).join(''))
  return [
    ...paths.map((path) => (isFolder(path) ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', standIn, path])),
    ['--ro-bind', attributes, GIT_ATTRIBUTES],
    ['--setenv', 'GIT_CONFIG_COUNT', '1'],
    ['--setenv', 'GIT_CONFIG_KEY_0', 'core.attributesFile'],
    ['--setenv', 'GIT_CONFIG_VALUE_0', GIT_ATTRIBUTES],
  ]
}

/** Version managers such as fnm and Nix put programs under the private folders. */
function toolchains(): string[] {
  const folders = searchPath().map((folder) => {
    return basename(folder) === 'bin' && isPrivate(dirname(folder)) ? dirname(folder) : folder
  })
  return folders.filter(isPrivate)
}

function isPrivate(path: string): boolean {
  return PRIVATE_FOLDERS.some((folder) => path.startsWith(`${folder}/`))
}

function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder))
}

function mount(flag: string, path: string): string[] {
  return [flag, path, path]
}
