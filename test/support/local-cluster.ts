import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { homedir, tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { findProgram, ROOT, run, until } from './programs.ts'

// A real one-node cluster that runs pods, sealed in namespaces of its own. Tests reach it only through `run`.

const SCRIPT = join(ROOT, '../shared/local-cluster.sh')
/** Image layers, kept between runs. It can be deleted at any time. */
export const CACHE = process.env.LEASEHOLD_TEST_CACHE ?? join(homedir(), '.cache/leasehold-test')
const PROGRAMS = `etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl coredns
  metacontroller containerd runc buildah busybox flock`.split(/\s+/)

/** Why the local cluster cannot run here, for tap's `skip`. */
export function localClusterMissing(): string | false {
  if (!existsSync(SCRIPT)) return '../shared/local-cluster.sh is absent'
  const missing = PROGRAMS.filter((name) => !findProgram(name))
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

  async #script(args: string[], input?: string): Promise<string> {
    const env = { STATE_DIR: join(this.dir, 'state') }
    const { code, stdout, stderr } = await run('bash', [SCRIPT, ...args], { env, input, cwd: ROOT })
    if (code !== 0) throw new Error(`${args.join(' ')}\n${stderr}${stdout.slice(-2000)}`)
    return stdout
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

  /** Polls until `check` gives something truthy, and returns that. If it never does, the error lists the warnings. */
  async until<T>(what: string, check: () => Promise<T>, seconds = 180): Promise<NonNullable<T>> {
    try {
      return await until(what, check, seconds)
    } catch (error) {
      throw new Error(`${error}\n${await this.kubectl('get', 'events', '-A', '--field-selector=type=Warning')}`)
    }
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
    await this.kubectl('apply', '-k', dir)
    await this.rolledOut()
  }

  async applyCrds(): Promise<void> {
    await this.kubectl('apply', '-k', 'manifests/crds')
    await this.kubectl('apply', '-k', 'manifests/crds/metacontroller')
    await this.kubectl('wait', '--for=condition=Established', 'crd', '--all', '--timeout=60s')
  }

  async rolledOut(): Promise<void> {
    const rollout = ['rollout', 'status', '-n', 'leasehold-system', 'deployment/leasehold', '--timeout=10s']
    await this.until('the install to be available', () => this.kubectl(...rollout))
  }

  /**
   * Linux lets a user namespace mount /proc only where a whole one is mounted already, and the node's has read-only
   * parts. This one is covered at once, so that no path leads past those.
   */
  async allowUserNamespaces(): Promise<void> {
    const script = 'mkdir -p $0/proc && mount -t proc proc $0/proc && mount -t tmpfs -o ro tmpfs $0'
    await this.run(['sh', '-c', script, '/run/whole'])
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
