// Runs before `npm start` and `npm test`, so that either works alone in a fresh clone. Plain JavaScript, since nothing
// that loads TypeScript is installed yet.

import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
const names = Object.keys({ ...dependencies, ...devDependencies })

if (names.some((name) => !existsSync(`node_modules/${name}/package.json`))) {
  console.error('Installing the dependencies first.')
  const install = spawnSync('npm ci --include=dev --no-audit --no-fund', { stdio: 'inherit', shell: true })
  process.exitCode = install.status ?? 1
}
