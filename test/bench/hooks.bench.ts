import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { selfSigned } from '../../src/server/certificates.ts'
import { needsCluster } from '../support/cluster.ts'
import { Caller } from '../support/hook-server.ts'
import { CLI, daemon, ROOT, until } from '../support/programs.ts'
import { load } from './hooks-load.ts'
import { recordRequests } from './hooks-record.ts'

// Each hook over HTTP/2, beside a bare Fastify route. docs/performance.md has the method.

const [LEAST_RATIO, MOST_MIB] = [0.7, 128]
const MICROSECONDS_PER_TICK = 10_000
const WARM_UP_CALLS = 5000
const FIXTURES = join(ROOT, 'test/fixtures/hook-requests')
const { values: flags } = parseArgs({
  strict: false,
  options: { rounds: { type: 'string', default: '5' }, seconds: { type: 'string', default: '1' } },
})
const [rounds, seconds] = [Number(flags.rounds), Number(flags.seconds)]

const scratch = mkdtempSync(join(tmpdir(), 'leasehold-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true }))
const write = (name: string, text: string) => {
  writeFileSync(join(scratch, name), text)
  return join(scratch, name)
}

async function requestsFolder(): Promise<string> {
  if (flags.recorded || needsCluster().skip) return FIXTURES
  const folder = flags.save ? FIXTURES : join(scratch, 'requests')
  // Optional hooks' requests come from `npm run record-release`.
  if (!flags.save) cpSync(FIXTURES, folder, { recursive: true })
  await recordRequests(folder, scratch)
  return folder
}

/** Node's flags in our image's entrypoint, which is the Dockerfile's last. */
function shippedFlags(): string[] {
  const entrypoints = readFileSync(join(ROOT, 'Dockerfile'), 'utf8').match(/(?<=^ENTRYPOINT ).*/gm) ?? []
  return JSON.parse(entrypoints.at(-1) as string).slice(1, -1)
}

function shippedEnvironment(): object {
  const settings = readFileSync(join(ROOT, 'Dockerfile'), 'utf8').match(/(?<=^ENV ).*/gm) ?? []
  return Object.fromEntries(settings.map((setting) => setting.split('=')))
}

async function start(name: string, args: string[], env: object = {}) {
  const log = join(scratch, `${name}.log`)
  const server = daemon(process.execPath, args, log, env)
  const origin = await until(name, () => readFileSync(log, 'utf8').match(/https:[^"]+/)?.[0])
  // Where there is no /proc, these figures are NaN.
  const proc = (file: string) =>
    process.platform === 'linux' ? readFileSync(`/proc/${server.pid}/${file}`, 'utf8') : ''
  const peakMib = () => Number(proc('status').match(/VmHWM:\s*(\d+)/)?.[1]) / 1024
  const cpuTicks = () => {
    const [user, system] = proc('stat').split(') ').at(-1)?.split(' ').slice(11) ?? []
    return Number(user) + Number(system)
  }
  return { ...server, origin, peakMib, cpuTicks }
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number
const percent = (ratio: number) => `${Math.round(ratio * 100)}%`

const folder = await requestsFolder()
const { cert, key } = await selfSigned()
const tls = [write('tls.crt', cert), write('tls.key', key)] as const
const serve = [CLI, 'serve', '--port', '0', '--tls-cert', tls[0], '--tls-key', tls[1], '--health-port', '0']
const real = await start('real', [...shippedFlags(), ...serve], shippedEnvironment())

const caller = new Caller(real.origin)
const cases = []
for (const name of readdirSync(folder).sort()) {
  const [, hook, phase] = /^(.*)-(sync|finalize|customize)\b/.exec(name) as string[]
  const [file, path] = [join(folder, name), `/${hook}/${phase}`]
  const { status, text, json } = await caller.post(path, readFileSync(file, 'utf8'))
  // A stalled or waiting parent takes a shorter way through its hook, and would flatter it.
  const [ready, other] = json.status?.conditions ?? []
  const unfit = other?.type === 'Stalled' || ready?.reason === 'WaitingForPolicies'
  if (status !== 200 || unfit || (name.includes('settled') && ready.status !== 'True')) {
    throw new Error(`${name} is out of date; record it again with --save: ${text.slice(0, 500)}`)
  }
  cases.push({ name: name.replace('.json', ''), file, path, answer: text })
}
caller.session.close()
const answers = write('answers.json', JSON.stringify(cases.map(({ answer }) => answer)))
const bare = await start('bare', [join(ROOT, 'test/bench/hooks-bare.mjs'), ...tls, answers])

console.log(`requests: ${folder === FIXTURES && !flags.save ? 'test/fixtures/hook-requests' : 'recorded in this run'}`)
console.log(`load: ${load.name}; ${rounds} rounds of ${seconds} s; Node's flags: ${shippedFlags().join(' ') || 'none'}`)
const table: Record<string, object> = {}
const missed: string[] = []
for (const [index, { name, file, path, answer }] of cases.entries()) {
  const urls = { bare: `${bare.origin}/${index}`, real: real.origin + path }
  const rates = { bare: [] as number[], real: [] as number[] }
  const costs = { bare: [] as number[], real: [] as number[] }
  // By count, not by time: V8 optimizes code only after some thousands of calls, however slow the machine.
  for (const url of Object.values(urls)) {
    for (let calls = 0; calls < WARM_UP_CALLS; ) calls += await load.run(url, file, 1)
  }
  // Who goes first alternates, so that drift favours neither.
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 ? (['bare', 'real'] as const) : (['real', 'bare'] as const)) {
      const { cpuTicks } = { bare, real }[side]
      const before = cpuTicks()
      const calls = await load.run(urls[side], file, seconds)
      rates[side].push(calls / seconds)
      costs[side].push(((cpuTicks() - before) * MICROSECONDS_PER_TICK) / calls)
    }
  }
  const ratios = rates.real.map((rate, round) => rate / (rates.bare[round] as number))
  if (median(ratios) < LEAST_RATIO) missed.push(name)
  table[name] = {
    'bytes in': statSync(file).size,
    'bytes out': Buffer.byteLength(answer),
    'bare/s': Math.round(median(rates.bare)),
    'ours/s': Math.round(median(rates.real)),
    ratio: percent(median(ratios)),
    'CPU µs, bare': Math.round(median(costs.bare)),
    'CPU µs, ours': Math.round(median(costs.real)),
    range: `${percent(Math.min(...ratios))} to ${percent(Math.max(...ratios))}`,
  }
}
console.table(table)
console.log(`peak RSS: ours ${real.peakMib().toFixed(0)} MiB, bare ${bare.peakMib().toFixed(0)} MiB`)
if (real.peakMib() >= MOST_MIB) missed.push('memory')
console.log(
  `target (${percent(LEAST_RATIO)}, under ${MOST_MIB} MiB): ${missed.length > 0 ? `MISSED by ${missed.join(', ')}` : 'met'}`,
)
await Promise.all([real.stop(), bare.stop()])
