import { execFile, spawnSync } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { homedir, tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

// A real one-node cluster that runs pods, sealed in namespaces of its own. Tests reach it only through `run`.

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const SCRIPT = join(ROOT, '../shared/local-cluster.sh')
/** Image layers, kept between runs. It can be deleted at any time. */
export const CACHE = process.env.LEASEHOLD_TEST_CACHE ?? join(homedir(), '.cache/leasehold-test')
const PROGRAMS = `etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl coredns
  metacontroller containerd runc buildah busybox flock`.split(/\s+/)

export function programPath(name: string): string | undefined {
  const found = spawnSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).stdout.trim()
  return found ? realpathSync(found) : undefined
}

/** Why the local cluster cannot run here, for tap's `skip`. */
export function localClusterMissing(): string | false {
  if (!existsSync(SCRIPT)) return '../shared/local-cluster.sh is absent'
  const missing = PROGRAMS.filter((name) => !programPath(name))
  if (missing.length > 0) return `not on PATH: ${missing.join(', ')}`
  if (process.getuid?.() !== 0) return 'the local cluster needs root'
  return !existsSync('/sys/fs/cgroup/memory') && 'the local cluster needs cgroup v1'
}

export class LocalCluster {
  /** Scratch space that the node sees at the same path. */
  readonly dir: string

  private constructor(dir: string) {
    this.dir = dir
  }

  static async start(t: { teardown(step: () => unknown): void }): Promise<LocalCluster> {
    const cluster = new LocalCluster(await mkdtemp(join(tmpdir(), 'leasehold-node-')))
    t.teardown(() => cluster.stop())
    await mkdir(CACHE, { recursive: true })
    await cluster.#script(['up'])
    return cluster
  }

  async stop(): Promise<void> {
    await this.#script(['down'])
    await rm(this.dir, { recursive: true, force: true })
  }

  #script(args: string[], input = ''): Promise<string> {
    const env = { ...process.env, STATE_DIR: join(this.dir, 'state') }
    return new Promise((resolve, reject) => {
      const child = execFile('bash', [SCRIPT, ...args], { env, cwd: ROOT, maxBuffer: 2 ** 28 }, (error, stdout) =>
        error ? reject(new Error(`${error.message}\n${stdout.slice(-2000)}`)) : resolve(stdout),
      )
      // A command that reads nothing may be gone already.
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  /** Runs a command on the node, with an administrator's KUBECONFIG, and returns its output. */
  run(command: string[], input?: string): Promise<string> {
    return this.#script(['run', ...command], input)
  }

  kubectl(...args: string[]): Promise<string> {
    return this.run(['kubectl', ...args])
  }

  async get(...args: string[]): Promise<any> {
    return JSON.parse(await this.kubectl('get', '-o', 'json', ...args))
  }

  async apply(...items: object[]): Promise<void> {
    await this.run(['kubectl', 'apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }))
  }

  /** Polls until `check` gives something truthy, and returns that. An error counts as "not yet". */
  async until<T>(what: string, check: () => Promise<T>, seconds = 180): Promise<NonNullable<T>> {
    let last: unknown = ''
    for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(500)) {
      const value = await check().catch((error) => {
        last = error
        return undefined
      })
      if (value) return value
    }
    const events = await this.kubectl('get', 'events', '-A', '--field-selector=type=Warning')
    throw new Error(`timed out: ${what}\n${last}\n${events}`)
  }

  /** buildah, on the cached layers. Its locks live in each sandbox, so concurrent runs take turns on ours. */
  buildah(...args: string[]): Promise<string> {
    return this.run(['flock', join(CACHE, 'lock'), 'buildah', '--root', join(CACHE, 'layers'), ...args])
  }

  /** Builds an image that later builds can start from. Pods can use it after `load`. */
  async build(tag: string, context: string, flags: string[] = []): Promise<void> {
    await this.buildah('bud', '--layers', '--isolation', 'chroot', '--pull-never', '-t', tag, ...flags, context)
  }

  async load(tag: string, as = tag): Promise<void> {
    const archive = join(await mkdtemp(join(this.dir, 'image-')), 'image.tar')
    await this.buildah('push', '-q', tag, `docker-archive:${archive}:${as}`)
    await this.run(['ctr', '-n', 'k8s.io', 'images', 'import', archive])
    await rm(archive)
  }

  /** Installs the bundled overlay as docs/install.md says, with more kustomization fields laid over it. */
  async install(kustomization: object = {}): Promise<void> {
    const dir = await mkdtemp(join(this.dir, 'install-'))
    const resources = [relative(dir, join(ROOT, 'manifests/overlays/bundled'))]
    await writeFile(join(dir, 'kustomization.yaml'), JSON.stringify({ resources, ...kustomization }))
    await this.kubectl('apply', '-k', 'manifests/crds')
    await this.kubectl('apply', '-k', 'manifests/crds/metacontroller')
    await this.kubectl('wait', '--for=condition=Established', 'crd', '--all', '--timeout=60s')
    await this.kubectl('apply', '-k', dir)
    const rollout = ['rollout', 'status', '-n', 'leasehold-system', 'deployment/leasehold', '--timeout=10s']
    await this.until('the install to be available', () => this.kubectl(...rollout))
  }

  /** There is no provisioner, so each claim needs one of these. They are `local`, because hostPath ignores fsGroup. */
  async addVolume(name: string): Promise<string> {
    const path = join(this.dir, 'volumes', name)
    await mkdir(path, { recursive: true })
    const anyNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'Exists' }] }
    await this.apply({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: {
        capacity: { storage: '100Gi' },
        accessModes: ['ReadWriteOnce'],
        local: { path },
        nodeAffinity: { required: { nodeSelectorTerms: [anyNode] } },
      },
    })
    return path
  }
}
