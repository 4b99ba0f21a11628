import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { nodesFor } from '../../src/capacity/packing.ts'
import { leasehold } from '../support/programs.ts'
import { classOf, tools } from '../support/workspaces.ts'

const devfile = (container: object) => JSON.stringify({ schemaVersion: '2.2.2', components: [tools(container)] })
const dir = t.testdir({
  'big.yaml': devfile({ cpuRequest: '2990m', memoryRequest: '1Gi' }),
  'small.yaml': devfile({ cpuRequest: '990m', memoryRequest: '1Gi' }),
  'broken.yaml': 'schemaVersion: 2.2.2\ncomponents:\n  - name: tools\n    container: {image: a, memoryLimit: lots}\n',
  'devcontainer.json': '{"image": "node:24", "hostRequirements": {"cpus": 4}}',
  'gpu.yaml': JSON.stringify(
    classOf('ml', { sizes: [{ name: 'gpu', resources: { limits: { 'nvidia.com/gpu': 2 } } }] }),
  ),
})

async function size(line: string): Promise<any> {
  const args = line.split(' ').map((word) => (/\.(yaml|json)/.test(word) ? join(dir, word) : word))
  const { code, stdout, stderr } = await leasehold(['capacity', 'size', '-o', 'json', ...args])
  return { code, stderr, ...JSON.parse(stdout || '{}') }
}

t.test("nodes and totals, with the agent's share", async (t) => {
  t.match(
    await size('big.yaml small.yaml=3 --users 100 --workspaces-per-user 2 --concurrency 40% --node cpu=4,memory=16Gi'),
    {
      code: 0,
      // Ten nodes of one big and one small, and five of four small.
      nodes: 15,
      totals: { cpu: '60', memory: '43520Mi', storage: '2000Gi' },
      workspaces: [
        { count: 50, running: 10, perNode: 1 },
        { count: 150, running: 30, perNode: 4, limitedBy: 'cpu' },
      ],
      objects: { Namespace: { count: 100 }, PersistentVolumeClaim: { count: 200 }, Pod: { count: 40 } },
    },
  )
  t.match(await size('devcontainer.json --users 1 --concurrency 1 --node cpu=8,memory=64Gi'), {
    totals: { cpu: '4010m' },
  })
})

t.test("a node's limits on volumes and pods", async (t) => {
  const on = (node: string) => size(`--users 100 --concurrency 100 --node cpu=96,memory=384Gi${node}`)
  t.match(await on(''), { nodes: 4, workspaces: [{ limitedBy: 'volumes' }] })
  t.match(await on(',pods=17,volumes=127'), { nodes: 6, workspaces: [{ limitedBy: 'pods' }] })
})

t.test('GPUs, and a workspace larger than a node', async (t) => {
  const on = (node: string) => size(`gpu.yaml --users 10 --concurrency 0.5 --node cpu=8,memory=64Gi${node}`)
  t.match(await on(',nvidia.com/gpu=4'), { code: 0, nodes: 3, totals: { 'nvidia.com/gpu': '10' } })
  t.match(await on(''), { code: 1, stderr: /larger than a node.*needs nvidia.com\/gpu=2, and a node has none/ })
})

t.test('clusters', async (t) => {
  const node = '--node cpu=16,memory=64Gi'
  t.match(await size(`--users 10000 --concurrency 10% ${node}`), { clusters: 1 })
  t.match(await size(`--users 25000 --concurrency 10% ${node}`), { clusters: 3, limitedBy: 'Namespace' })
  t.match(await size(`--users 5000 --concurrency 4001 ${node},volumes=1`), { clusters: 3, limitedBy: 'Node' })
  const hoarders = `--users 5000 --concurrency 10% --workspaces-per-user 50 ${node}`
  t.match(await size(hoarders), { clusters: 2, limitedBy: 'etcd' })
  t.match(await size(`${hoarders} --etcd-gb 8`), { clusters: 1 })
})

t.test('bad input is named', async (t) => {
  const cases: [string, RegExp][] = [
    ['broken.yaml', /broken.yaml:4:\d+: .*memoryLimit/],
    ['missing.yaml', /missing.yaml: no such file/],
    ['--size huge', /has no size "huge"/],
    ['--node cpu=4,memory=16GB', /cannot read "memory=16GB"/],
    ['--node cpu=4', /needs cpu and memory/],
    ['--concurrency 11', /11 of only 10 workspaces/],
    ['--concurrency most', /a share such as 60%/],
    ['--etcd-gb 9', /from 1 to 8/],
  ]
  for (const [more, stderr] of cases) {
    t.match(await size(`--users 10 --concurrency 5 --node cpu=4,memory=16Gi ${more}`), { code: 1, stderr })
  }
})

t.test('packing needs no fewer nodes than the sums do, and no more than a pool for each shape', async (t) => {
  const amount = fc.integer({ min: 1, max: 100 })
  const group = fc.record({ needs: fc.record({ cpu: amount, memory: amount }), count: fc.nat(100_000) })
  const property = fc.property(fc.array(group, { maxLength: 6 }), (groups) => {
    const sum = (of: (each: (typeof groups)[0]) => number) => groups.reduce((total, each) => total + of(each), 0)
    const least = Math.max(
      sum(({ needs, count }) => needs.cpu * count),
      sum(({ needs, count }) => needs.memory * count),
    )
    const apart = sum(({ needs, count }) => Math.ceil(count / Math.floor(100 / Math.max(needs.cpu, needs.memory))))
    const nodes = nodesFor({ cpu: 100, memory: 100 }, groups)
    return nodes >= least / 100 && nodes <= apart
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1 }))
})
