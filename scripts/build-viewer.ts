// The last step of the build: puts the bundled page into the package, so that nothing is bundled where it is installed.

import { writeFileSync } from 'node:fs'
import { loadAssets } from '../src/viewer/assets.ts'

const source = `export async function loadAssets() {\n  return ${JSON.stringify(await loadAssets())}\n}\n`
writeFileSync(new URL('../dist/viewer/assets.js', import.meta.url), source)
