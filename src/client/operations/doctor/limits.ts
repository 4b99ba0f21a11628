import { text } from 'node:stream/consumers'
import { MOST_OBJECTS } from '../../../capacity/cluster-limits.ts'
import { countOf } from '../kinds.ts'
import { type Finding, fault, ok, warning } from './finding.ts'
import type { Survey } from './survey.ts'

const WARNING_SHARE = 0.8
/** etcd's default. The API server cannot tell us whether it was raised. */
const ETCD_MIB = 2048
const SHRINK =
  'turn on pruning, purge what `leasehold retained list` shows, or add a cluster; `leasehold capacity size` plans that'

export function distance(what: string, used: number, most: number, beyond = fault, fix = SHRINK): Finding {
  const message = `${used.toLocaleString('en')} of ${most.toLocaleString('en')} ${what} (${Math.round((100 * used) / most)}%)`
  if (used < most * WARNING_SHARE) return ok(message)
  return (used < most ? warning : beyond)(message, fix)
}

export function objectCounts({ client }: Survey): Promise<Finding[]> {
  const check = async ([kind, most]: [string, number]) =>
    distance(`${kind}s`, await countOf(client, `${kind.toLowerCase()}s`), most)
  return Promise.all(Object.entries(MOST_OBJECTS).map(check))
}

export async function etcdSize({ client }: Survey): Promise<Finding[]> {
  const metrics = await text(await client.stream({ path: '/metrics' }))
  const sizes = [...metrics.matchAll(/^apiserver_storage_size_bytes\S* (\S+)/gm)].map(([, bytes]) => Number(bytes))
  if (sizes.length === 0)
    return [warning("the API server does not report etcd's size", 'ask whoever runs the control plane')]
  const fix = `defragment etcd, raise its --quota-backend-bytes (8 GB at most), or ${SHRINK}`
  return [distance("MiB in etcd's default quota", Math.round(Math.max(...sizes) / 2 ** 20), ETCD_MIB, warning, fix)]
}
