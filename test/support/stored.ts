import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { leasehold } from './programs.ts'
import { API_VERSION, workspaceOf } from './workspaces.ts'

/** Personal tenants, each with one workspace of each spec. The first `running` people have theirs started. */
export function people(count: number, running: number, specs: object[]) {
  const names = Array.from({ length: count }, (_, index) => `u-dev${index}-example-com-${100_000 + index * 7919}`)
  const tenants = names.map((name, index) => ({
    apiVersion: API_VERSION,
    kind: 'Tenant',
    metadata: { name },
    spec: { members: [{ kind: 'User', name: `dev${index}@example.com`, role: 'owner' }] },
  }))
  const workspaces = names.flatMap((namespace, person) =>
    specs.map((spec, index) => workspaceOf(`project-${index}`, { ...spec, started: person < running }, namespace)),
  )
  return { tenants, workspaces }
}

/** What `capacity size` says of those people, by kind. Kinds that others make, and that it only assumes, are left out. */
export async function predicted(dir: string, count: number, running: number, specs: object[], ...flags: string[]) {
  const file = join(dir, 'workspaces.json')
  writeFileSync(file, JSON.stringify({ kind: 'List', items: people(1, 1, specs).workspaces }))
  const { code, stdout, stderr } = await leasehold([
    ...['capacity', 'size', file, '-o', 'json', '--node', 'cpu=64,memory=256Gi', '--users', `${count}`],
    ...['--workspaces-per-user', `${specs.length}`, '--concurrency', `${running * specs.length}`, ...flags],
  ])
  if (code !== 0) throw new Error(stderr)
  return Object.entries<any>(JSON.parse(stdout).objects).filter(([, { assumed, count }]) => !assumed && count > 0)
}

export const ETCD_DUMP = ['get', '--prefix', '/registry/', '--write-out=json']

/** Compares with the keys and values of `etcdctl ...ETCD_DUMP` that belong to those people. */
export function compareWithEtcd(t: any, prediction: [string, any][], dump: string): void {
  const stored = JSON.parse(dump).kvs.map(({ key, value }: any) => ({
    key: atob(key),
    bytes: atob(key).length + atob(value).length,
  }))
  const totals = { predicted: 0, stored: 0 }
  for (const [kind, { count, bytes }] of prediction) {
    const ofKind = new RegExp(`/${kind.toLowerCase().replace(/y$/, 'ie')}s/u-dev`)
    const found = stored.filter(({ key }: any) => ofKind.test(key))
    const real = found.reduce((sum: number, entry: any) => sum + entry.bytes, 0)
    t.equal(count, found.length, `${kind}: ${bytes} bytes predicted, ${real} stored (${(bytes / real).toFixed(2)})`)
    totals.predicted += bytes
    totals.stored += real
  }
  const ratio = totals.predicted / totals.stored
  t.ok(Math.abs(ratio - 1) <= 0.2, `${totals.predicted} bytes predicted, ${totals.stored} stored (${ratio.toFixed(3)})`)
}
