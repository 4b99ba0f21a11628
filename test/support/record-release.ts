import { spawnSync } from 'node:child_process'
import { createReadStream, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { findCondition, type Hook, isApplied, ObjectSet, objectsIn, sync } from 'leasehold/sdk'
import { hooks } from '../../hooks/index.ts'
import packageJson from '../../package.json' with { type: 'json' }
import { ROOT } from './programs.ts'

// npm run record-release [FOLDER]: runs the cluster tests, and keeps the fullest parent at rest for each hook, apply
// strategy and reason, as Metacontroller sent it. FOLDER holds the calls of an earlier run with LEASEHOLD_RECORD_TO.

function recordedCalls(): string {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-calls-'))
  process.on('exit', () => rmSync(folder, { recursive: true }))
  const env = { ...process.env, LEASEHOLD_RECORD_TO: folder }
  if (spawnSync('npm', ['run', 'test:cluster'], { env, stdio: 'inherit' }).status !== 0) process.exit(1)
  return folder
}

function isAtRest(hook: Hook, request: any, now: Date): boolean {
  const { response, outcome } = sync(hook, request, now)
  const stored = new ObjectSet(objectsIn(request.children))
  return (
    ['ready', 'resting'].includes(outcome) &&
    isApplied({ status: response.status } as any, request.parent) &&
    response.children.length === [...objectsIn(request.children)].length &&
    response.children.every((child) => stored.match(child))
  )
}

const calls = process.argv[2] ?? recordedCalls()
const fullest = new Map<string, { now: string; body: string; kinds: number }>()
for (const file of readdirSync(calls)) {
  for await (const line of createInterface(createReadStream(join(calls, file)))) {
    // A server that was killed may have left half a line.
    if (!line.endsWith('"}')) continue
    const { url, now, body } = JSON.parse(line)
    const hook = hooks.find(({ name }) => url === `/${name}/sync`)
    const request = hook && JSON.parse(body)
    if (!hook || !isAtRest(hook, request, new Date(now))) continue
    const name = `${hook.name}.${file.split('.')[0]}.${findCondition(request.parent.status, 'Ready')?.reason}`
    const kinds = new Set([...objectsIn(request.children)].map(({ kind }) => kind)).size
    const rival = fullest.get(name)
    const isFuller = (rival: any) =>
      kinds > rival.kinds || (kinds === rival.kinds && body.length > rival.body.length && body.length < 60_000)
    if (!rival || isFuller(rival)) fullest.set(name, { now, body, kinds })
  }
}

const folder = join(ROOT, 'test/fixtures/releases', packageJson.version)
rmSync(folder, { recursive: true, force: true })
mkdirSync(folder, { recursive: true })
for (const [name, { now, body }] of fullest) {
  const { parent, children, related } = JSON.parse(body)
  const own = [...objectsIn(related)].filter(({ kind }) => !kind.startsWith('ValidatingAdmissionPolicy'))
  writeFileSync(
    join(folder, `${name}.json`),
    `${JSON.stringify({ now, parent, children: [...objectsIn(children)], related: own })}\n`,
  )
  // The benchmark records the base install's hooks itself, from the examples.
  const [hook, strategy] = name.split('.')
  const isReady = findCondition(parent.status, 'Ready')?.status === 'True'
  if (isReady && strategy === 'server-side-apply' && hooks.find((each) => each.name === hook)?.behaviour.optional) {
    writeFileSync(join(ROOT, `test/fixtures/hook-requests/${hook}-sync-settled.json`), body)
  }
}
console.log([...fullest.keys()].sort().join('\n'))
