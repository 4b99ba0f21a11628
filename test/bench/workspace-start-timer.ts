import { get, type RequestOptions } from 'node:http'
import { PassThrough } from 'node:stream'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { Pod } from 'leasehold/sdk'
import { type Action, AGENT_CONTAINER, hasAnswered, requestPatch, Workspace } from '../../hooks/workspace/index.ts'
import { EDITOR_PORT } from '../../hooks/workspace/layout.ts'
import { Client, loadConnection, type Ref, watchOne } from '../../src/client/index.ts'
import { exec, portForward } from '../../src/client/pod-streams.ts'
import { until } from '../support/programs.ts'
import { EDITOR } from '../support/workspace-images.ts'

// The part of workspace-start.bench.ts that runs on the node. Usage: workspace-start-timer.ts NAMESPACE ROUNDS

const [MOST_RATIO, MOST_MIB, IDLE_SECONDS] = [2, 60, 60]
const [namespace, rounds] = process.argv.slice(2)
const client = new Client(loadConnection())
const ours = { name: 'app', namespace }
const bare = { name: 'bare', namespace: 'default' }

/** No volume, no probe and no controller: only code-server, in its own image. */
const BARE_POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: bare,
  spec: {
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1,
    containers: [
      {
        name: 'editor',
        image: EDITOR.image,
        resources: { requests: { cpu: '250m' } },
        command: [
          `${EDITOR.path}/lib/node`,
          EDITOR.path,
          '--auth=none',
          '--host=0.0.0.0',
          `--port=${EDITOR_PORT}`,
          '--disable-telemetry',
        ],
      },
    ],
  },
}

function status(options: RequestOptions): Promise<unknown> {
  return new Promise((resolve) =>
    get({ path: '/healthz', ...options }, ({ statusCode }) => resolve(statusCode)).on('error', resolve),
  )
}

/** It is polled at its own address, which costs far less than a port-forward and so does not slow it down. */
async function startBare(): Promise<void> {
  await client.create(Pod, BARE_POD)
  for await (const pod of watchOne(client, Pod, bare, AbortSignal.timeout(120_000))) {
    const host = pod?.status?.podIP
    if (!host) continue
    for (let polls = 0; polls < 6000 && (await status({ host, port: EDITOR_PORT, agent: false })) !== 200; polls++)
      await sleep(20)
    return
  }
}

/** Through a port-forward, as `leasehold open` reaches it. */
async function editorAnswers(pod: Ref): Promise<void> {
  const stream: any = await portForward(client, pod, EDITOR_PORT)
  const answer = await status({ createConnection: () => stream })
  stream.destroy()
  if (answer !== 200) throw new Error(`the editor of ${pod.name} answered ${answer}`)
}

async function ask(action: Action, phase: string): Promise<void> {
  await client.patch(Workspace, ours, requestPatch(await client.get(Workspace, ours), action, new Date()))
  for await (const seen of watchOne(client, Workspace, ours, AbortSignal.timeout(120_000))) {
    if (seen && hasAnswered(seen) && seen.status?.phase === phase) return
  }
  throw new Error(`the workspace never became ${phase}`)
}

async function timed(start: () => Promise<unknown>, pod: Ref): Promise<number> {
  // The kubelet looks at its pods once a second, so rounds must not fall in step with it.
  await sleep(3000 + Math.random() * 1000)
  const began = performance.now()
  await start()
  await editorAnswers(pod)
  return (performance.now() - began) / 1000
}

async function agentMebibytes(): Promise<number> {
  const stdout = new PassThrough()
  const output = text(stdout)
  const script = 'for p in /proc/[0-9]*; do ! grep -qs "agent[.]cjs" $p/cmdline || grep VmRSS $p/status; done'
  await exec(client, ours, {
    container: AGENT_CONTAINER,
    command: ['sh', '-c', script],
    stdout,
    stderr: process.stderr,
  })
  stdout.end()
  return Number((await output).match(/\d+/)?.[0]) / 1024
}

const times = { bare: [] as number[], ours: [] as number[] }
for (let round = 0; round < Number(rounds); round++) {
  await ask('stop', 'Stopped')
  times.bare.push(await timed(startBare, bare))
  await client.delete(Pod, bare)
  await until('the bare pod to go', async () => !(await client.find(Pod, bare)))
  times.ours.push(await timed(() => ask('start', 'Running'), ours))
}
await sleep(IDLE_SECONDS * 1000)
const mebibytes = await agentMebibytes()

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number
const row = (values: number[]) =>
  `median ${median(values).toFixed(2)} s of ${values.map((value) => value.toFixed(2)).join(' ')}`
const ratio = median(times.ours) / median(times.bare)
const verdict = (met: boolean) => (met ? 'met' : 'MISSED')
console.log(`bare pod, created to editor answering:        ${row(times.bare)}`)
console.log(`workspace, start to Running, editor answering: ${row(times.ours)}`)
console.log(`ratio ${ratio.toFixed(2)}, at most ${MOST_RATIO}: ${verdict(ratio <= MOST_RATIO)}`)
console.log(
  `agent after ${IDLE_SECONDS} s idle: ${mebibytes.toFixed(1)} MiB resident, under ${MOST_MIB}: ${verdict(mebibytes < MOST_MIB)}`,
)
process.exit(ratio <= MOST_RATIO && mebibytes < MOST_MIB ? 0 : 1)
