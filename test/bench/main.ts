import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { availableParallelism, cpus } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

// npm run bench [-- NAME... [--FLAG...]]. Each benchmark has a process, and the machine, to itself.

const SUFFIX = '.bench.ts'
const folder = fileURLToPath(new URL('.', import.meta.url))
const known = readdirSync(folder).flatMap((file) => (file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : []))
const args = process.argv.slice(2)
const flags = args.filter((arg) => arg.startsWith('-'))
const named = args.filter((arg) => !arg.startsWith('-'))

const unknown = named.filter((name) => !known.includes(name))
if (unknown.length > 0) {
  console.error(`no benchmark named ${unknown.join(', ')}; there are ${known.join(', ')}`)
  process.exit(1)
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`)
for (const name of named.length > 0 ? named : known.sort()) {
  console.log(`\n# ${name}`)
  const command = ['--import', 'tsx', join(folder, name + SUFFIX), ...flags]
  if (spawnSync(process.execPath, command, { stdio: 'inherit' }).status !== 0) process.exitCode = 1
}
