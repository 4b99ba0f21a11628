import { reservedFor } from '../../hooks/headroom/index.ts'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import {
  formatQuantity,
  isKind,
  type KubeObject,
  LimitRange,
  PersistentVolumeClaim,
  Pod,
  parseQuantity,
  type QuantityInput,
  type Rendering,
} from '../sdk/index.ts'
import { admittedPod } from './admitted.ts'
import { MOST_OBJECTS } from './cluster-limits.ts'
import { type Amounts, fitIn, nodesFor } from './packing.ts'
import { childBytes, parentBytes, type Strategy } from './stored-bytes.ts'

export interface Rendered extends Rendering {
  parent: KubeObject
}

export interface Demand {
  users: number
  workspaces: number
  running: number
  /** Each person's tenant. */
  tenant: Rendered
  /** The kinds of workspace, each as it is while running. */
  mix: (Rendered & { name: string; weight: number })[]
  /** What one node has for workspaces. */
  node: Record<string, QuantityInput>
  strategy: Strategy
  etcdBytes: number
}

export interface Stored {
  count: number
  bytes: number
  /** Others make this kind, so its size is a round figure and not worked out from a rendering. */
  assumed: boolean
}

/** etcd's quota is on its file, which also holds old revisions and free pages. */
const LIVE_SHARE = 0.5
const EVENTS_PER_START = 20
const ONE = 1000

const amountsOf = (quantities: Record<string, QuantityInput>): Amounts =>
  Object.fromEntries(Object.entries(quantities).map(([name, amount]) => [name, Number(parseQuantity(amount).milli)]))

function format(name: string, milli: number): string {
  return formatQuantity({ milli: BigInt(Math.ceil(milli)), binary: /memory|storage|hugepages/.test(name) })
}

/** Whole shares that add up to the total. */
function shares(total: number, weights: number[]): number[] {
  const all = weights.reduce((sum, weight) => sum + weight, 0)
  let before = 0
  return weights.map((weight) => {
    before += weight
    return Math.round((total * before) / all) - Math.round((total * (before - weight)) / all)
  })
}

function shapesOf({ mix, tenant, workspaces, running, node }: Demand) {
  const weights = mix.map(({ weight }) => weight)
  const [stored, started] = [shares(workspaces, weights), shares(running, weights)]
  const range = tenant.children.find((child) => isKind(LimitRange, child))
  return mix.map((workspace, index) => {
    const pod = workspace.children.find((child) => isKind(Pod, child))
    if (!pod?.spec) throw new Error(`${workspace.name} does not start: ${workspace.status.conditions[0]?.message}`)
    const spec = admittedPod(pod.spec, range)
    const claims = workspace.children.filter((child) => isKind(PersistentVolumeClaim, child))
    const { 'ephemeral-storage': disk, ...reserved } = reservedFor(spec)
    // Any node has a disk, so one that is not described is taken to be large enough.
    if (disk && node['ephemeral-storage']) reserved['ephemeral-storage'] = disk
    return {
      ...workspace,
      admitted: { ...pod, spec },
      count: stored[index] ?? 0,
      running: started[index] ?? 0,
      needs: { ...amountsOf(reserved), pods: ONE, volumes: claims.length * ONE } as Amounts,
      storage: claims.reduce((sum, claim) => sum + (amountsOf(claim.spec?.resources?.requests ?? {}).storage ?? 0), 0),
    }
  })
}

type Shape = ReturnType<typeof shapesOf>[number]

function objectsOf({ users, workspaces, running, tenant, strategy }: Demand, shapes: Shape[], nodes: number) {
  const objects: Record<string, Stored> = {}
  const add = (kind: string, count: number, each: number, assumed = false) => {
    const { count: earlier = 0, bytes = 0 } = objects[kind] ?? {}
    objects[kind] = { count: earlier + count, bytes: bytes + count * each, assumed }
  }
  add(tenant.parent.kind, users, parentBytes(tenantHook, tenant.parent, tenant.status))
  for (const child of tenant.children) add(child.kind, users, childBytes(tenantHook, child, child, strategy))
  for (const shape of shapes) {
    add(shape.parent.kind, shape.count, parentBytes(workspaceHook, shape.parent, shape.status))
    for (const child of shape.children) {
      const [count, admitted] = isKind(Pod, child) ? [shape.running, shape.admitted] : [shape.count, child]
      add(child.kind, count, childBytes(workspaceHook, child, admitted, strategy))
    }
  }
  add('ServiceAccount', users, 200, true)
  add('ConfigMap', users, 2000, true)
  add('Secret', users, 2000, true)
  add('PersistentVolume', workspaces, 2000, true)
  add('VolumeAttachment', running, 1000, true)
  add('Event', running * EVENTS_PER_START, 700, true)
  add('Node', nodes, 10_000, true)
  return objects
}

export function sizeOf(demand: Demand) {
  const node = amountsOf(demand.node)
  const shapes = shapesOf(demand)
  const fitting = shapes.filter(({ needs }) => fitIn(node, needs).count > 0)
  const nodes = nodesFor(
    node,
    fitting.map(({ needs, running }) => ({ needs, count: running })),
  )
  const objects = objectsOf(demand, shapes, nodes)
  const etcdBytes = Object.values(objects).reduce((sum, { bytes }) => sum + bytes, 0)
  const limits = [
    ...Object.entries(MOST_OBJECTS).map(([name, most]) => ({ name, needed: objects[name]?.count ?? 0, most })),
    { name: 'etcd', needed: etcdBytes, most: demand.etcdBytes * LIVE_SHARE },
  ]
  const tightest = limits.reduce((a, b) => (b.needed / b.most > a.needed / a.most ? b : a))
  const totals: Amounts = {}
  for (const { needs, running, storage, count } of shapes) {
    const { pods: _pods, volumes: _volumes, ...resources } = needs
    for (const [name, amount] of Object.entries(resources)) totals[name] = (totals[name] ?? 0) + amount * running
    totals.storage = (totals.storage ?? 0) + storage * count
  }
  const written = (amounts: Amounts) =>
    Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, format(name, amount)]))
  return {
    clusters: Math.ceil(tightest.needed / tightest.most),
    limitedBy: tightest.name,
    nodes,
    totals: written(totals),
    etcdBytes,
    workspaces: shapes.map(({ name, count, running, needs }) => {
      const fit = fitIn(node, needs)
      return { name, count, running, needs: written(needs), perNode: fit.count, limitedBy: fit.limit }
    }),
    objects,
    limits,
  }
}

export type Size = ReturnType<typeof sizeOf>
