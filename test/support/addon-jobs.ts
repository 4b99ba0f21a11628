import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Pod } from 'leasehold/sdk'
import { INSTALLER_LABEL } from '../../hooks/addon/index.ts'
import { ignoring, pathOf } from '../../src/client/index.ts'
import type { Cluster } from './cluster.ts'
import { CLI } from './programs.ts'

const INSTALLER = join(dirname(CLI), 'installer.js')

/** Stands in for the kubelet: runs each installer pod as a process, with its account's token, and reports its end. */
export function runInstallerPods(cluster: Cluster) {
  const { client } = cluster
  const started = new Set<string>()
  const running = new Map<ChildProcess, Pod>()
  const pending: Promise<unknown>[] = []
  let log = ''
  let stopped = false

  const report = (pod: Pod, phase: string) => {
    const conditions = [{ type: 'Ready', status: phase === 'Running' ? 'True' : 'False' }]
    const request = { path: `${pathOf(Pod, pod.metadata)}/status`, contentType: 'application/merge-patch+json' }
    return client.request({ ...request, method: 'PATCH', body: { status: { phase, conditions } } }).catch(ignoring(404))
  }

  async function runPod(pod: any) {
    const { namespace } = pod.metadata
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName}/token`
    const issued: any = await client.request({ method: 'POST', path, body: { spec: { expirationSeconds: 600 } } })
    const given = Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value]))
    const env = {
      PATH: process.env.PATH,
      TMPDIR: cluster.folder,
      KUBECONFIG: await cluster.writeKubeconfig(issued.status.token),
      ...given,
    }
    await report(pod, 'Running')
    if (stopped) return
    // A group of its own, so that Helm dies with it, as in a container.
    const child = spawn(process.execPath, [INSTALLER], { env, detached: true })
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => {
        log += text
      })
    running.set(child, pod)
    const [code] = await once(child, 'exit')
    running.delete(child)
    if (!stopped) await report(pod, code === 0 ? 'Succeeded' : 'Failed')
  }

  function kill(matches: (pod: Pod) => boolean) {
    const doomed = [...running].filter(([, pod]) => matches(pod))
    for (const [child] of doomed) process.kill(-(child.pid as number), 'SIGKILL')
    return doomed.length
  }

  const watching = (async () => {
    for (; !stopped; await sleep(150)) {
      for (const pod of await client.list(Pod, { labelSelector: INSTALLER_LABEL }).catch(() => [])) {
        if (started.has(pod.metadata.uid as string)) continue
        started.add(pod.metadata.uid as string)
        // Its namespace may go meanwhile.
        pending.push(
          runPod(pod).catch((error) => {
            log += `${error}\n`
          }),
        )
      }
    }
  })()

  return {
    log: () => log,
    /** As when a node dies. Returns how many it killed. */
    kill: (namespace: string) => kill((pod) => pod.metadata.namespace === namespace),
    async stop() {
      stopped = true
      await watching
      kill(() => true)
      await Promise.all(pending)
    },
  }
}
