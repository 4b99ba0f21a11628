import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { findCondition, type Hook, type Kind, type KubeObject, Pod } from 'leasehold/sdk'
import { fleetHooks } from '../../hooks/fleet/index.ts'
import { hooks as shippedHooks } from '../../hooks/index.ts'
import { pathOf, type Ref } from '../../src/client/index.ts'
import { manifestObjects } from '../../src/manifests/files.ts'
import { metacontrollerCrds } from '../../src/manifests/metacontroller-crds.ts'
import { CONTROLLER_ROLE } from '../../src/manifests/rbac.ts'
import { CONTROL_PLANE, type ControlPlane, type ControlPlaneOptions, startControlPlane } from './control-plane.ts'
import { CLI, daemon, freePort, needs, until } from './programs.ts'

export const STRATEGIES = ['server-side-apply', 'dynamic-apply'] as const
export type Strategy = (typeof STRATEGIES)[number]

/** The bundled install's account. Here it holds the generated role and nothing else. */
export const CONTROLLER = 'system:serviceaccount:leasehold-system:leasehold'

/** The shipped hooks but the fleet's, which need OCM's CRDs. */
export const usualHooks = shippedHooks.filter((hook) => !fleetHooks.includes(hook))

/** Options for `t.test`. */
export const needsCluster = () => ({ ...needs(...CONTROL_PLANE, 'metacontroller'), timeout: 900_000 })

export interface ClusterOptions extends ControlPlaneOptions {
  strategy?: Strategy
  /** What to install. The default is `usualHooks`. */
  hooks?: Hook[]
  /** Node's arguments for the hook server, before its port and certificate. The default is the built `leasehold serve`. */
  serve?: string[]
  /** Edits or drops generated objects before they are installed. */
  customize?(objects: any[]): any[]
}

export async function applyAll(plane: ControlPlane, objects: object[]): Promise<void> {
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects })
  const { code, stderr } = await plane.kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], list)
  if (code !== 0) throw new Error(stderr)
}

/** Installs generated objects, and returns a kubeconfig for Metacontroller. */
export async function install(plane: ControlPlane, objects: KubeObject[]): Promise<string> {
  const isCrd = (object: KubeObject) => object.kind === 'CustomResourceDefinition'
  await applyAll(plane, [...metacontrollerCrds, ...objects.filter(isCrd)])
  await until(
    'the CRDs',
    async () => (await plane.kubectl(['wait', '--for=condition=Established', 'crd', '--all'])).code === 0,
  )
  const account = { kind: 'ServiceAccount', name: 'leasehold', namespace: 'leasehold-system' }
  await applyAll(plane, [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: account.namespace } },
    { apiVersion: 'v1', kind: account.kind, metadata: { name: account.name, namespace: account.namespace } },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: CONTROLLER_ROLE },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: CONTROLLER_ROLE },
      subjects: [account],
    },
    ...objects.filter((object) => !isCrd(object)),
  ])
  const { stdout } = await plane.kubectl(['create', 'token', account.name, '-n', account.namespace, '--duration=24h'])
  return plane.writeKubeconfig(stdout.trim())
}

/** Node's flags for a hook server that appends each call to a file. */
export function recording(file: string): string[] {
  return ['--import', `${new URL('recorder.mjs', import.meta.url)}?${new URLSearchParams({ file })}`]
}

function restartable(start: () => ReturnType<typeof daemon>) {
  let current: ReturnType<typeof daemon> | undefined
  return {
    start() {
      current ??= start()
    },
    async stop(signal?: NodeJS.Signals) {
      await current?.stop(signal)
      current = undefined
    },
    get pid() {
      return current?.pid
    },
  }
}

/** A control plane, our generated manifests, our hook server and a real Metacontroller. Call `stop` in `t.teardown`. */
export async function startCluster(options: ClusterOptions = {}) {
  const {
    strategy = 'server-side-apply',
    hooks = usualHooks,
    serve = [CLI, 'serve'],
    customize = (all) => all,
  } = options
  const plane = await startControlPlane(options)
  const { client, folder, tls } = plane
  const [port, healthPort] = [await freePort(), await freePort()]
  const url = `https://127.0.0.1:${port}`
  const serverFlags = ['--port', port, '--health-port', healthPort, '--tls-cert', tls.cert, '--tls-key', tls.key].map(
    String,
  )
  const recordTo = process.env.LEASEHOLD_RECORD_TO
  const preload = recordTo ? recording(join(recordTo, `${strategy}.${port}.ndjson`)) : []
  const server = restartable(() =>
    daemon(process.execPath, [...preload, ...serve, ...serverFlags], join(folder, 'server.log')),
  )
  let controllerKubeconfig = ''
  const controllerFlags = [
    `--apply-strategy=${strategy}`,
    '--workers=20',
    '--client-go-qps=1000',
    '--client-go-burst=2000',
    '--discovery-interval=2s',
    '--metrics-address=0',
    '--health-probe-bind-address=0',
    '--zap-log-level=error',
  ]
  const controller = restartable(() =>
    daemon('metacontroller', controllerFlags, join(folder, 'metacontroller.log'), {
      KUBECONFIG: controllerKubeconfig,
      SSL_CERT_FILE: tls.cert,
    }),
  )
  const stop = async () => {
    await Promise.all([controller.stop(), server.stop()])
    await plane.stop()
  }
  const metrics = async () => (await fetch(`http://127.0.0.1:${healthPort}/metrics`)).text()
  try {
    server.start()
    controllerKubeconfig = await install(plane, customize(manifestObjects(hooks, url)))
    await until('the hook server', metrics)
    controller.start()
  } catch (error) {
    await stop()
    throw error
  }

  const cluster = {
    ...plane,
    strategy,
    url,
    healthPort,
    server,
    controller,
    controllerKubeconfig,
    /** For the next start of Metacontroller, after its account was made again. */
    useAccount(kubeconfig: string) {
      controllerKubeconfig = kubeconfig
    },
    metrics,
    stop,
    apply: (...objects: object[]) => applyAll(plane, objects),
    log: (program: 'server' | 'metacontroller') => readFileSync(join(folder, `${program}.log`), 'utf8'),

    /** Waits for a parent's present generation to be Ready, or to have the given reason, and returns the parent. */
    async reaches(kind: Kind, ref: Ref, reason?: string): Promise<any> {
      return until(`${kind.kind} ${ref.name} to be ${reason ?? 'Ready'}`, async () => {
        const parent: any = await client.get(kind, ref)
        const ready = findCondition(parent.status, 'Ready')
        const current = ready?.observedGeneration === parent.metadata.generation
        if (current && (reason ? ready?.reason === reason : ready?.status === 'True')) return parent
        throw new Error(JSON.stringify(ready))
      })
    },

    gone: (kind: Kind, ref: Ref) =>
      until(`${kind.kind} ${ref.name} to go`, async () => !(await client.find(kind, ref))),

    /** The garbage collector looks for new kinds twice a minute. Until it finds ours, it does nothing for them. */
    async garbageCollectorKnows(kind: Kind, object: object & { metadata: Ref }) {
      await client.create(kind, object as KubeObject)
      await client.delete(kind, object.metadata, { propagationPolicy: 'Foreground' })
      await cluster.gone(kind, object.metadata)
    },

    /** Stands in for the kubelet, which is all that this control plane lacks. */
    async markReady(ref: Ref) {
      const pod = await until(`Pod ${ref.name}`, () => client.find(Pod, ref))
      const containerStatuses = pod.spec?.containers.map(({ name, image }) => ({
        name,
        image,
        imageID: '',
        ready: true,
        started: true,
        restartCount: 0,
        state: { running: {} },
      }))
      const body = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }], containerStatuses } }
      await client.request({
        method: 'PATCH',
        path: `${pathOf(Pod, ref)}/status`,
        body,
        contentType: 'application/merge-patch+json',
      })
    },

    async syncCount(hook: string): Promise<number> {
      const counts = (await metrics())
        .split('\n')
        .filter((line) => line.includes('_count{') && line.includes(`hook="${hook}"`) && line.includes('"sync"'))
      return counts.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0)
    },

    controllerWrites: () => plane.writes().filter(({ user }) => user === CONTROLLER),

    /** Waits until Metacontroller has written nothing for a while. */
    async quiet(milliseconds = 1500) {
      await until('Metacontroller to go quiet', async () => {
        const before = cluster.controllerWrites().length
        await sleep(milliseconds)
        return cluster.controllerWrites().length === before
      })
    },

    /**
     * Has a parent synced some more times, and returns what Metacontroller wrote meanwhile. Kubernetes' own controllers
     * may act late, as when they recount a quota, and the answer to that is no fault. A write loop shows in every try.
     */
    async writesDuringResyncs(hook: Hook, ref: Ref, times = 10) {
      let writes = await resync(hook, ref, times)
      for (let tries = 1; writes.length > 0 && tries < 4; tries++) writes = await resync(hook, ref, times)
      return writes
    },
  }

  async function resync(hook: Hook, ref: Ref, times: number) {
    await cluster.quiet()
    const before = cluster.controllerWrites().length
    for (let round = 0; round < times; round++) {
      const syncs = await cluster.syncCount(hook.name)
      await client.patch(hook.parent, ref, {
        metadata: { annotations: { 'example.com/resync': `${Date.now()}.${round}` } },
      })
      await until('a sync', async () => (await cluster.syncCount(hook.name)) > syncs)
    }
    await cluster.quiet(500)
    // Another test's parent may still be retrying a refused child, and reporting that in events.
    const isRetry = ({ code, uri }) => uri.includes('/events') || (code >= 400 && !uri.includes(ref.name))
    return cluster
      .controllerWrites()
      .slice(before)
      .filter((write) => !isRetry(write))
  }
  return cluster
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>
