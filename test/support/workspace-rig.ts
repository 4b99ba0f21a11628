import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { shellQuote } from '../../hooks/workspace/layout.ts'
import { PLAIN_GIT } from './git-repositories.ts'
import type { LocalCluster } from './local-cluster.ts'
import { loadInstallImages, standIn } from './local-cluster-images.ts'
import { CLI, ROOT, run } from './programs.ts'
import { loadWorkspaceImages, STOCK_IMAGE } from './workspace-images.ts'
import { API_VERSION, classOf, workspaceOf } from './workspaces.ts'

export const GIT_HOST = 'git.example.com'
/** The node, as its pods see it. */
const NODE_ADDRESS = '10.244.0.1'

export async function installWithWorkspaces(cluster: LocalCluster): Promise<void> {
  await loadInstallImages(cluster)
  await Promise.all([cluster.install(), loadWorkspaceImages(cluster)])
}

async function makeCertificates(folder: string): Promise<void> {
  const key = ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2']
  const signed = [
    '-CA',
    'ca.crt',
    '-CAkey',
    'ca.key',
    '-addext',
    'basicConstraints=CA:FALSE',
    '-addext',
    `subjectAltName=DNS:${GIT_HOST}`,
  ]
  await run('openssl', [...key, '-subj', '/CN=Example CA', '-keyout', 'ca.key', '-out', 'ca.crt'], { cwd: folder })
  await run('openssl', [...key, '-subj', '/CN=git', '-keyout', 'git.key', '-out', 'git.crt', ...signed], {
    cwd: folder,
  })
}

/** A kubeconfig for a ServiceAccount from elsewhere, which has only what its tenant gives a developer. */
async function developerKubeconfig(cluster: LocalCluster, name: string): Promise<string> {
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } })
  const token = (await cluster.kubectl('create', 'token', name, '--duration=4h')).trim()
  const config = JSON.parse(await cluster.kubectl('config', 'view', '--flatten', '-o', 'json'))
  config.users[0].user = { token }
  config.contexts[0].context.namespace = name
  return JSON.stringify(config)
}

/** A developer in a tenant of the default Tier, on a company network with a private Git host. */
export async function startRig(cluster: LocalCluster) {
  const namespace = `dev-${randomBytes(3).toString('hex')}`
  const folder = mkdtempSync(join(cluster.dir, 'rig-'))
  const [gitFolder, home] = [join(folder, 'git'), join(folder, 'home')]
  for (const path of [gitFolder, home]) mkdirSync(path)
  const write = (name: string, text: string) => {
    writeFileSync(join(folder, name), text, { mode: 0o700 })
    return join(folder, name)
  }
  await makeCertificates(gitFolder)
  const proxyPort = 20_000 + randomBytes(1).readUInt8()
  const proxy = `http://${NODE_ADDRESS}:${proxyPort}`
  const env = {
    ...PLAIN_GIT,
    HOME: home,
    GIT_SSL_CAINFO: join(gitFolder, 'ca.crt'),
    KUBECONFIG: write('kubeconfig', await developerKubeconfig(cluster, namespace)),
    GIT_CONFIG_GLOBAL: write('gitconfig', `[http]\nproxy=${proxy}\n[credential]\nhelper=store\n`),
  }
  const settings = Object.entries(env).map(([name, value]) => shellQuote(`${name}=${value}`))
  const script = shellQuote(join(ROOT, '../shared/local-cluster.sh'))
  /** Runs its arguments on the node, as the developer. */
  const enter = write(
    'enter',
    `#!/bin/sh\nSTATE_DIR=${shellQuote(join(cluster.dir, 'state'))} exec bash ${script} run env ${settings.join(' ')} "$@"\n`,
  )

  /** Starts a program that stays up, and returns the first line that it prints. It ends with the cluster at the latest. */
  async function serve(...command: string[]) {
    const child = spawn(enter, command, { cwd: ROOT, stdio: ['ignore', 'pipe', 'pipe'] })
    let stderr = ''
    child.stderr.on('data', (text) => {
      stderr += text
    })
    const ended = once(child, 'close')
    const failed = ended.then(() => Promise.reject(new Error(`${command.join(' ')} ended:\n${stderr}`)))
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed])
    return { line: line as string, stderr: () => stderr, ended }
  }

  const authorities = await standIn(cluster, 'authorities', {
    copies: { '/certificates/ca.crt': `${gitFolder}/ca.crt` },
  })
  await cluster.load(authorities)
  await cluster.buildah('rmi', authorities)
  const company = {
    defaultImage: STOCK_IMAGE,
    proxy: { https: proxy },
    extensionGallery: { serviceUrl: `https://${GIT_HOST}/gallery` },
    trust: { image: authorities, path: '/certificates' },
  }
  const members = [{ kind: 'ServiceAccount', name: namespace, namespace: 'default', role: 'developer' }]
  await cluster.apply(classOf('default', company), {
    apiVersion: API_VERSION,
    kind: 'Tenant',
    metadata: { name: namespace },
    spec: { members },
  })
  await cluster.kubectl('wait', '--for=condition=Ready', `tenant/${namespace}`, '--timeout=120s')
  await serve(
    process.execPath,
    '--import=tsx',
    'test/support/private-git.ts',
    gitFolder,
    GIT_HOST,
    NODE_ADDRESS,
    `${proxyPort}`,
  )

  const rig = {
    cluster,
    namespace,
    folder,
    gitFolder,
    enter,
    write,
    serve,
    url: (path: string) => `https://${GIT_HOST}/${path}`,
    leasehold: (args: string[], input?: string) => run(enter, [process.execPath, CLI, ...args], { input }),
    workspace: (name: string) => cluster.get('-n', namespace, 'workspace', name),
    pod: (name: string) => cluster.get('-n', namespace, 'pod', name),
    addVolume: (name: string) => cluster.addVolume(`${namespace}-${name}`),

    /** Has the Git host take this token only, and stores it on the developer's machine and in their profile. */
    async setToken(token: string) {
      writeFileSync(join(gitFolder, 'token'), token)
      writeFileSync(join(home, '.git-credentials'), `https://dev:${token}@${GIT_HOST}\n`)
      const identity = ['--name', 'Dev "D" Example', '--email', 'dev@example.com']
      const credentials = ['--git-host', GIT_HOST, '--git-user', 'dev', '--token-stdin', '--yes']
      const { code, stderr } = await rig.leasehold(['profile', 'set', ...identity, ...credentials], token)
      if (code !== 0) throw new Error(stderr)
    },

    async create(name: string, spec: object) {
      await rig.addVolume(name)
      await cluster.apply(workspaceOf(name, spec, namespace))
    },

    /** Waits for the Ready condition to have this reason, and returns the status. */
    reaches: (name: string, reason = 'Running') =>
      cluster.until(`${name} to be ${reason}`, async () => {
        const { metadata, status } = await rig.workspace(name)
        if (status.conditions[0].reason === reason && status.observedGeneration === metadata.generation) return status
        throw new Error(JSON.stringify(status))
      }),

    /** Runs a shell line through a real ssh login. */
    async ssh(name: string, line: string): Promise<string> {
      const { stdout, stderr, code } = await rig.leasehold(['ssh', name, '--', line])
      if (code !== 0) throw new Error(`${line}: exit code ${code}\n${stdout}${stderr}`)
      return stdout.trim()
    },
  }
  await rig.setToken('first-token')
  return rig
}

export type Rig = Awaited<ReturnType<typeof startRig>>
