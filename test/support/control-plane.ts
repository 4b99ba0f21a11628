import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client, loadConnection } from '../../src/client/index.ts'
import { selfSigned } from '../../src/server/certificates.ts'
import { daemon, freePort, run, until } from './programs.ts'

export const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl']

export interface ControlPlaneOptions {
  /** People who get a kubeconfig of their own, with their groups. Anyone else can be impersonated. */
  users?: Record<string, string[]>
  apiServerFlags?: string[]
  /** Have etcd wait for the disk, as it does in production. */
  fsync?: boolean
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', resources: [{ group: 'coordination.k8s.io' }] },
    { level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
}

/** Real etcd, API server and controller manager on loopback. Pods are stored but never run. */
export async function startControlPlane({ users = {}, apiServerFlags = [], fsync = false }: ControlPlaneOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-cluster-'))
  const path = (name: string) => join(folder, name)
  const write = (name: string, text: string) => {
    writeFileSync(path(name), text)
    return path(name)
  }
  const [port, etcdPort, peerPort] = [await freePort(), await freePort(), await freePort()]
  const { cert, key } = await selfSigned()
  const tls = { cert: write('tls.crt', cert), key: write('tls.key', key) }
  const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
    type: 'sec1',
    format: 'pem',
  })
  write('sa.key', String(signingKey))

  const writeKubeconfig = (token: string) =>
    write(
      `${randomUUID()}.kubeconfig`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [
          { name: 'test', cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': tls.cert } },
        ],
        users: [{ name: 'test', user: { token } }],
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
        'current-context': 'test',
      }),
    )
  const kubeconfigs: Record<string, string> = {}
  const everyone = { admin: ['system:masters'], 'system:kube-controller-manager': [], ...users }
  const tokens = Object.entries(everyone).map(([name, groups]) => {
    const token = randomUUID()
    kubeconfigs[name] = writeKubeconfig(token)
    return `${token},${name},${name}${groups.length > 0 ? `,"${groups}"` : ''}\n`
  })

  const etcd = `http://127.0.0.1:${etcdPort}`
  const start = (program: string, flags: Record<string, unknown>, more: string[] = []) =>
    daemon(
      program,
      [...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`), ...more],
      path(`${program}.log`),
    )
  const programs = [
    start('etcd', {
      'data-dir': path('etcd'),
      'unsafe-no-fsync': !fsync,
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': `http://127.0.0.1:${peerPort}`,
    }),
    start(
      'kube-apiserver',
      {
        'etcd-servers': etcd,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'secure-port': port,
        'endpoint-reconciler-type': 'none',
        'tls-cert-file': tls.cert,
        'tls-private-key-file': tls.key,
        'token-auth-file': write('tokens.csv', tokens.join('')),
        'authorization-mode': 'RBAC',
        'allow-privileged': true,
        'service-cluster-ip-range': '10.96.0.0/16',
        'service-account-issuer': 'https://kubernetes.default.svc',
        'service-account-key-file': path('sa.key'),
        'service-account-signing-key-file': path('sa.key'),
        'audit-policy-file': write('audit-policy.json', JSON.stringify(AUDIT_POLICY)),
        'audit-log-path': path('audit.log'),
      },
      apiServerFlags,
    ),
  ]
  const kubeconfig = kubeconfigs.admin as string
  const connection = loadConnection({ kubeconfig })
  const client = new Client(connection)
  await until('the API server', async () => (await client.stream({ path: '/readyz' })).resume(), 180)
  programs.push(
    start('kube-controller-manager', {
      kubeconfig: kubeconfigs['system:kube-controller-manager'],
      'leader-elect': false,
      'secure-port': 0,
      'use-service-account-credentials': true,
      'service-account-private-key-file': path('sa.key'),
      'root-ca-file': tls.cert,
      'flex-volume-plugin-dir': path('flex'),
      'kube-api-qps': 500,
      'kube-api-burst': 1000,
    }),
  )
  await until(
    'the controllers',
    () => client.request({ path: '/api/v1/namespaces/default/serviceaccounts/default' }),
    180,
  )

  return {
    folder,
    /** A certificate for 127.0.0.1 and its key, as files. */
    tls,
    etcd,
    apiServerPid: programs[1]?.pid as number,
    /** The administrator's. */
    kubeconfig,
    kubeconfigs,
    writeKubeconfig,
    client,
    /** A client with the credentials of one of `users`. */
    clientOf: (user: string) => new Client(loadConnection({ kubeconfig: kubeconfigs[user] })),
    /** A client that acts as someone else, and collects the API server's warnings. */
    as(user: string, groups: string[] = []) {
      const warnings: string[] = []
      const onWarning = (warning: string) => warnings.push(warning)
      return Object.assign(new Client(connection, { as: user, asGroups: groups, onWarning }), { warnings })
    },
    kubectl: (args: string[], input?: string) =>
      run('kubectl', ['--cache-dir', path('kubectl'), ...args], { input, env: { KUBECONFIG: kubeconfig } }),
    /** Every write request so far, refused ones included, from the audit log. */
    writes(): { user: string; verb: string; code: number; uri: string }[] {
      // What follows the last line break is still being written.
      const lines = readFileSync(path('audit.log'), 'utf8').split('\n').slice(0, -1)
      return lines
        .map((line) => JSON.parse(line))
        .map(({ user, verb, responseStatus, requestURI }) => ({
          user: user.username,
          verb,
          code: responseStatus?.code,
          uri: requestURI,
        }))
    },
    async stop() {
      await Promise.all(programs.map((program) => program.stop()))
      if (!process.env.LEASEHOLD_KEEP_LOGS) rmSync(folder, { recursive: true, force: true })
    },
  }
}

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>
