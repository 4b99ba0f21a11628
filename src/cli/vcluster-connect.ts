import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { devNull, homedir, tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { VirtualCluster } from '../../hooks/virtual-cluster/index.ts'
import { execCredential, kubeconfigFor, readKeys, refusePaused } from '../client/virtual-clusters/kubeconfig.ts'
import { awaitSettled } from '../client/virtual-clusters/lifecycle.ts'
import { isListening, runTunnel } from '../client/virtual-clusters/tunnel.ts'
import { digest } from '../sdk/names.ts'
import { type Options, target } from './vcluster-target.ts'
import { say } from './workspace-output.ts'

const SELF = [...process.execArgv, process.argv[1] as string, 'vcluster']
/** Below the ports that systems hand to outgoing connections. */
const [FIRST_PORT, PORTS] = [20_000, 10_000]

function hostFlags(
  namespace: string | undefined,
  context: string | undefined,
  { as, asGroup = [] }: Options,
): string[] {
  const flags = [
    ['namespace', namespace],
    ['context', context],
    ['as', as],
    ...asGroup.map((group) => ['as-group', group]),
  ]
  return flags.flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []))
}

async function within<T>(seconds: number, failure: string, attempt: () => Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    const result = await attempt()
    if (result) return result
  }
  throw new Error(failure)
}

async function runWith(kubeconfig: string, [program = '', ...args]: string[]): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'leasehold-'))
  try {
    const file = join(folder, 'kubeconfig')
    await writeFile(file, kubeconfig)
    // The terminal sends it to the command too, and the command decides.
    process.on('SIGINT', () => {})
    const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, KUBECONFIG: file } })
    process.on('SIGTERM', () => child.kill())
    const [code] = await once(child, 'exit').catch((error) => {
      throw new Error(`cannot run ${program}: ${error.code === 'ENOENT' ? 'it is not on PATH' : error.message}`)
    })
    process.exitCode = code ?? 1
  } finally {
    await rm(folder, { recursive: true })
  }
}

export async function connectTo(name: string, command: string[], options: Options & { port?: number }): Promise<void> {
  const { client, connection, ref, waiting } = await target(name, options)
  let keys = await readKeys(client, ref)
  if (!keys) {
    refusePaused(await awaitSettled(client, ref, waiting))
    keys = await within(60, `${name} runs, but has not written its keys`, () => readKeys(client, ref))
  }
  const flags = hostFlags(ref.namespace, connection.files.length > 0 ? connection.context : undefined, options)
  // The same each time for one person and cluster, so that their clients share a tunnel.
  const own = Number.parseInt(digest([homedir(), connection.files, flags, keys.fingerprint], 8), 16)
  const port = options.port || FIRST_PORT + (own % PORTS)
  const config = kubeconfigFor(ref, keys, port, {
    command: process.execPath,
    args: [...SELF, 'credential', name, `--port=${port}`, `--authority=${keys.fingerprint}`, ...flags],
    // By then the variable names the virtual cluster's file. In a pod, one that cannot exist leads to the pod's account.
    env: [{ name: 'KUBECONFIG', value: connection.files.join(delimiter) || join(devNull, 'none') }],
  })
  const text = (await import('../files/write.ts')).toYaml(config)
  if (command.length > 0) return runWith(text, command)
  process.stdout.write(text)
  if (process.stdout.isTTY) say('\nSave this in a file, and name that in KUBECONFIG. It holds no key.')
}

/** What a client runs for its credentials. It also sees to it that the kubeconfig's address answers. */
export async function printCredential(name: string, options: Options & { port: number; authority: string }) {
  const { client, ref } = await target(name, options)
  const keys = await readKeys(client, ref)
  if (!keys)
    throw new Error(`${VirtualCluster.kind} ${ref.namespace}/${name} is not ready: see \`leasehold vcluster list\``)
  if (keys.fingerprint !== options.authority) {
    throw new Error(
      `${name} has other keys by now: run \`leasehold vcluster connect ${name} -n ${ref.namespace}\` again`,
    )
  }
  if (!(await isListening(options.port))) {
    const args = [
      ...SELF,
      'tunnel',
      keys.instance,
      `--port=${options.port}`,
      ...hostFlags(ref.namespace, options.context, options),
    ]
    spawn(process.execPath, args, { detached: true, stdio: 'ignore', windowsHide: true }).unref()
    const failure = `cannot listen on port ${options.port}: connect again with another --port`
    await within(30, failure, () => isListening(options.port))
  }
  console.log(JSON.stringify(execCredential(keys, new Date())))
}

export async function tunnel(pod: string, options: Options & { port: number }): Promise<void> {
  const { client, ref } = await target(pod, options)
  await runTunnel(client, ref, options.port)
}
