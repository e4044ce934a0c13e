// Writes the public API to api/: the types behind each entry point, and every command with its flags. With --check it
// writes nothing, and fails where the committed report differs. It reads the build.

import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor'

const isCheck = process.argv.includes('--check')
const folder = isCheck ? '.cache/api' : 'api'
const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as {
  exports: Record<string, { types?: string }>
  bin: { lapwise: string }
}

/** A type that several entry points rest on stands in the first report alone. */
const reported = new Set<string>()

function reportTypes(name: string, types: string): void {
  const silent = { default: { logLevel: ExtractorLogLevel.None } }
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObjectFullPath: undefined,
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: resolve(types),
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          files: [types],
          compilerOptions: { module: 'nodenext', target: 'es2023', types: ['node'], skipLibCheck: true },
        },
      },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: name,
        reportFolder: resolve(folder),
        reportTempFolder: resolve('.cache/api-drafts'),
      },
      messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
    },
  })
  Extractor.invoke(config, { localBuild: true, messageCallback: (message) => (message.handled = true) })

  const path = `${folder}/${name}.api.md`
  const blocks = readFileSync(path, 'utf8')
    .replace(/^ *\/\/ (@public.*|\(undocumented\))\n/gm, '')
    .split('\n\n')
  writeFileSync(path, blocks.filter((block) => !reported.has(block)).join('\n\n'))
  for (const block of blocks)
    if (/^(export )?(interface|type) /.test(block)) reported.add(block.replace(/^export /, ''))
}

function reportCommands(): void {
  const helpOf = (...words: string[]): string =>
    execFileSync(process.execPath, [manifest.bin.lapwise, ...words, '--help'], { encoding: 'utf8' })
  const names =
    helpOf()
      .split('Commands:')[1]
      ?.match(/(?<=^ {2})(?!help)[a-z]+/gm) ?? []
  const entries = names.flatMap((name) => helpOf(name).match(/^Usage: .*|^ {2}-\S+( \S+)*/gm) ?? [])
  writeFileSync(`${folder}/commands.txt`, `${entries.join('\n')}\n`)
}

rmSync(folder, { recursive: true, force: true })
mkdirSync(folder, { recursive: true })
for (const [entry, { types }] of Object.entries(manifest.exports)) {
  if (types) reportTypes(entry === '.' ? 'lapwise' : entry.slice(2), types)
}
reportCommands()

if (isCheck) {
  try {
    execFileSync('git', ['--no-pager', 'diff', '--no-index', 'api', folder], { stdio: 'inherit' })
    console.log('The public API matches its report.')
  } catch {
    console.error('The public API has changed. If no program that used it breaks, run "npm run api" and commit api/.')
    process.exitCode = 1
  }
}
