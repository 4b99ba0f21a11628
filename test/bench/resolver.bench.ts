import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import { MOST_STEPS, type Problem } from '../../hooks/addon/resolve/index.ts'
import { pigeonholes, shapes } from '../support/catalogues.ts'
import { ROOT } from '../support/programs.ts'

// Cold is the first call of a new process. A time is the less of the clock's and the CPU's, which on a quiet machine
// is the clock's: the CPU's includes V8's compiler threads.

const TARGET_MS = 100
const pathological: Record<string, () => Problem> = {
  'pigeonholes, 12': () => pigeonholes(12),
  'pigeonholes, 30': () => pigeonholes(30),
  'pigeonholes, 200': () => pigeonholes(200),
}

/** Bundled as the server is: tsx would add work to every function. */
function bundle(): string {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-resolver-'))
  process.on('exit', () => rmSync(folder, { recursive: true }))
  const outfile = join(folder, 'resolve.cjs')
  buildSync({ entryPoints: [join(ROOT, 'hooks/addon/resolve/index.ts')], bundle: true, platform: 'node', outfile })
  return outfile
}

const isCold = process.argv[2] === 'cold'
const bundled = isCold ? (process.argv[3] as string) : bundle()
const { resolve } = createRequire(import.meta.url)(bundled)
let calls = 0

function timed(given: Problem) {
  // Another budget makes it another problem, which the resolver has not given up on before.
  const problem = { ...given, budget: MOST_STEPS - calls++ }
  const [cpu, start] = [process.cpuUsage(), performance.now()]
  const resolution = resolve(problem)
  const { user, system } = process.cpuUsage(cpu)
  return { ms: Math.min(performance.now() - start, (user + system) / 1000), resolution }
}

const median = (times: number[]) => Math.round(times.sort((a, b) => a - b)[times.length >> 1] as number)
const problemOf = (name: string) => pathological[name]?.() ?? (shapes[name]?.(500, 20) as Problem)

if (isCold) console.log(timed(problemOf(process.argv[4] as string)).ms)
else {
  const again = [...process.execArgv, fileURLToPath(import.meta.url), 'cold', bundled]
  console.log(`500 packages of 20 versions, in ms; the bound is ${MOST_STEPS} steps`)
  console.log('| Catalogue | Outcome | Steps | Cold | Warm |\n| --- | --- | --- | --- | --- |')
  for (const name of [...Object.keys(shapes), ...Object.keys(pathological)]) {
    const cold = median([1, 2, 3].map(() => Number(execFileSync(process.execPath, [...again, name]))))
    const problem = problemOf(name)
    const runs = Array.from({ length: 9 }, () => timed(problem))
    const { resolution } = timed(problem)
    const outcome = resolution.solved ? `${resolution.choices.length} chosen` : resolution.reason
    const late = name in shapes && cold >= TARGET_MS ? ` (over ${TARGET_MS})` : ''
    console.log(`| ${name} | ${outcome} | ${resolution.steps} | ${cold}${late} | ${median(runs.map(({ ms }) => ms))} |`)
  }
  await (await import('./resolver-server.ts')).sideBySide()
}
