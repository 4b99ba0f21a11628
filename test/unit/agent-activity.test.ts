import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { type AddressInfo, connect, createServer } from 'node:net'
import { join } from 'node:path'
import t from 'tap'
import { DEFAULT_IDLE } from '../../hooks/workspace/layout.ts'
import { Activity, quietSecondsNeeded } from '../../src/agent/activity.ts'
import { type Sample, takeSample } from '../../src/agent/sample.ts'
import { needs, ROOT } from '../support/programs.ts'

const REST = {
  cpuMilliseconds: new Map(),
  unfinished: new Set<string>(),
  inputBytes: new Map(),
  networkBytes: 0,
  lastInput: 0,
  keptAwake: false,
}

/** The kinds of use that are seen in ten minutes of samples. */
function usesIn(at: (seconds: number) => Partial<Sample>): string[] {
  const activity = new Activity(DEFAULT_IDLE)
  const seen = Array.from({ length: 60 }, (_, step) =>
    activity.seenIn({ ...REST, time: step * 10_000, ...at(step * 10) }),
  )
  return [...new Set(seen.filter((kind) => kind !== undefined))]
}

const counter = (count: number, name = 'one') => new Map([[name, count]])

t.test('work and input are use; housekeeping and keepalives are not', async (t) => {
  t.same(
    usesIn((s) => ({ cpuMilliseconds: counter(9e6 + s * 15 + (s >= 300 ? 1500 : 0)) })),
    [],
  )
  t.same(
    usesIn((s) => ({ cpuMilliseconds: counter(s * 60) })),
    ['computing'],
  )
  t.same(
    usesIn((s) => ({ cpuMilliseconds: counter(900, `compiler ${s}`) })),
    ['computing'],
  )
  t.same(
    usesIn((s) => ({ inputBytes: counter(s * 20) })),
    [],
  )
  t.same(
    usesIn((s) => ({ inputBytes: counter(s >= 300 ? 1000 : 0) })),
    ['input'],
  )
  t.same(
    usesIn((s) => ({ networkBytes: s * 2000 })),
    [],
  )
  t.same(
    usesIn((s) => ({ networkBytes: s * 50_000 })),
    ['a transfer'],
  )
  t.same(
    usesIn((s) => ({ unfinished: new Set(s % 60 === 0 ? ['daemon'] : []) })),
    [],
  )
  t.same(
    usesIn(() => ({ unfinished: new Set(['job']) })),
    ['a waiting job'],
  )
  t.same(
    usesIn(() => ({ keptAwake: true })),
    ['keep-awake'],
  )
})

t.test('housekeeping is no use in the first seconds after a restart either', async (t) => {
  t.same(
    usesIn((s) => ({ cpuMilliseconds: counter(s >= 10 ? 1500 : 0), networkBytes: s >= 10 ? 500_000 : 0 })),
    [],
  )
})

t.test('a starved build is work, though none of its processes lasts', async (t) => {
  t.same(
    usesIn((s) => ({ unfinished: new Set([`compiler ${s}`]) })),
    ['a waiting job'],
  )
})

t.test('rest is not known before a whole window has been watched', async (t) => {
  const activity = new Activity(DEFAULT_IDLE)
  const known = Array.from({ length: 8 }, (_, step) => {
    activity.seenIn({ ...REST, time: step * 10_000 })
    return activity.hasSeenEnough
  })
  t.equal(known.indexOf(true), 6)
})

t.test('a scheduled stop shortens the wait', async (t) => {
  const needed = (seconds: number, stopAt: number) => quietSecondsNeeded({ ...DEFAULT_IDLE, seconds }, stopAt, 100)
  t.same([needed(1800, Number.NaN), needed(1800, 101), needed(1800, 100), needed(20, 100)], [1800, 1800, 300, 20])
  t.same([needed(0, 101), needed(0, 100)], [Number.POSITIVE_INFINITY, 300])
})

/** A line of /proc/PID/stat. */
const stat = (pid: number, name: string, state: string, terminal = 0) =>
  `${pid} (${name}) ${state} 1 1 1 ${terminal} -1 0 0 0 0 0 1 2 30 40 20 0 1 0 777 0\n`

t.test('a sample reads processes, terminals, SSH and the network', async (t) => {
  const dir = t.testdir({
    proc: {
      2000007: { stat: stat(2000007, 'odd) R (name', 'S', 34_819), root: { dev: { pts: { 3: '' } } } },
      2000008: { stat: stat(2000008, 'keep-awake', 'D'), io: 'rchar: 512\nwchar: 9\n' },
      2000009: {},
      2000010: { stat: stat(2000010, 'leasehold-door', 'R'), io: 'rchar: 20\n' },
      net: { dev: '    lo: 9 1 0 0 0 0 0 0 9 1\n  eth0:100 1 0 0 0 0 0 0 23 1\n' },
    },
    run: { 'ssh.open': { relay: '2000008\n' }, 'ssh.ended': { relay: '2000009\n' }, 'ssh.new': {} },
  })
  const sample = takeSample({ proc: `${dir}/proc`, run: `${dir}/run`, editorPort: 1, receivedBytes: '' })
  t.same(Object.fromEntries(sample.cpuMilliseconds), { '2000007@777': 730, '2000008@777': 730 })
  t.same([[...sample.unfinished], [...sample.inputBytes]], [['2000008@777'], [['ssh.open', 512]]])
  t.has(sample, { networkBytes: 103, keptAwake: true })
  t.ok(sample.lastInput > 0)
})

const linux = existsSync('/proc/net/tcp') ? needs('perl') : { skip: 'NOT RUN: it needs Linux' }

t.test("only what is sent to the editor counts, not the editor's output", linux, async (t) => {
  const server = createServer((socket) => socket.once('data', () => socket.write('output'.repeat(999))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const editorPort = (server.address() as AddressInfo).port
  const client = connect(editorPort, '127.0.0.1')
  t.teardown(() => {
    client.resume().end()
    server.close()
  })
  client.write('x'.repeat(1234))
  await once(client, 'data')
  const dir = t.testdir({ net: t.fixture('symlink', '/proc/net') })
  const sources = { proc: dir, run: dir, editorPort, receivedBytes: join(ROOT, 'src/agent/toolbox/bin/received-bytes') }
  t.same([...takeSample(sources).inputBytes.values()], [1234])
  t.throws(() => takeSample({ ...sources, receivedBytes: 'false' }), 'a count that fails is not taken for zero')
})
