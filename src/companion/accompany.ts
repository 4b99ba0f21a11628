import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { type CompanionSettings, DATA_FOLDER, KEY_FOLDER } from '../../hooks/virtual-cluster/layout.ts'
import { Client, loadConnection, watch } from '../client/index.ts'
import { copiesOf } from '../client/virtual-clusters/kinds.ts'
import { PersistentVolumeClaim, Pod } from '../sdk/kinds.ts'
import type { Kind } from '../sdk/objects.ts'
import { BarePods } from './bare-pods.ts'
import { passOn } from './owners.ts'

const RETRY_MS = 2000
/** A pod that could not be made again gets another try this often, even if nothing changes. */
const RELIST_MS = 30_000
const PASSED_ON: Kind[] = [Pod, PersistentVolumeClaim]

async function untilStopped(stop: AbortSignal, work: () => Promise<void>): Promise<void> {
  let last = ''
  while (!stop.aborted) {
    await work().catch(({ message }) => {
      if (message !== last) console.error(message)
      last = message
    })
    await sleep(RETRY_MS, null, { signal: stop }).catch(() => {})
  }
}

/** Runs beside vCluster for as long as its pod does. */
export async function accompany(host: Client, settings: CompanionSettings): Promise<void> {
  const stopping = new AbortController()
  const stop = stopping.signal
  process.once('SIGTERM', () => stopping.abort())
  const copies = copiesOf(settings.namespace, settings.instance)
  const bare = await BarePods.open(`${DATA_FOLDER}/leasehold-bare-pods.json`, await host.list(Pod, copies))
  const kubeconfig = `${KEY_FOLDER}/admin.conf`

  const followOwners = (kind: Kind) => async () => {
    for await (const objects of watch(host, kind, copies, stop)) await passOn(host, settings, kind, objects.values())
  }
  const followBarePods = async () => {
    if (!existsSync(kubeconfig)) return
    const inner = new Client(loadConnection({ kubeconfig }))
    const round = new AbortController()
    const end = () => round.abort()
    stop.addEventListener('abort', end)
    let timer: NodeJS.Timeout | undefined
    try {
      for await (const pods of watch(inner, Pod, {}, round.signal)) {
        await bare.update(inner, [...pods.values()])
        if (bare.isWaiting) timer ??= setTimeout(end, RELIST_MS)
      }
    } finally {
      clearTimeout(timer)
      stop.removeEventListener('abort', end)
    }
  }
  await Promise.all([...PASSED_ON.map(followOwners), followBarePods].map((work) => untilStopped(stop, work)))
  for (const kind of PASSED_ON) await passOn(host, settings, kind, await host.list(kind, copies))
}
