import { execFileSync } from 'node:child_process'

/** Worker processes run the built package, with its bundled workflow. */
export function setup() {
  if (!process.env.LAPWISE_SKIP_BUILD) execFileSync('npm', ['run', '-s', 'build'], { stdio: 'inherit' })
}
