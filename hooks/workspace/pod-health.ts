import type { ContainerStatus, PodCondition } from 'kubernetes-types/core/v1.js'
import { isRecord, type Pod } from 'leasehold/sdk'
import { AGENT_CONTAINER, type Problem } from './layout.ts'
import { parseRecord } from './lifecycle.ts'
import { MAIN_CONTAINER } from './pod.ts'

const PULL_FAILURES = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'RegistryUnavailable',
]
const NORMAL_WAITS = ['ContainerCreating', 'PodInitializing', undefined]
const MOST_PROBLEMS = 8
const LONGEST_TEXT = 600
const FRESH_REPORT_MS = 60_000

export type Health =
  | { is: 'usable'; problems: Problem[] }
  | { is: 'broken'; problem: Problem }
  /** Undefined until the scheduler has looked at the pod. */
  | { is: 'waiting'; step: Problem | undefined }

export function conditionOf(pod: Pod, type: string): PodCondition | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type)
}

function outOfMemory(pod: Pod, name: string): Problem {
  const containers = [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])]
  const limit = containers.find((container) => container.name === name)?.resources?.limits?.memory ?? 'its memory'
  return {
    reason: 'OutOfMemory',
    message: `the container ${name} used up ${limit}; choose a larger size or raise its memoryLimit`,
  }
}

function troubleOf(
  pod: Pod,
  { name, image, state = {}, lastState }: ContainerStatus,
  isInit: boolean,
): Problem | undefined {
  const { waiting, terminated } = state
  if (PULL_FAILURES.includes(waiting?.reason ?? '')) {
    return { reason: 'ImagePullFailed', message: `cannot pull ${image}: ${waiting?.message ?? waiting?.reason}` }
  }
  const ended = terminated ?? (waiting && lastState?.terminated)
  if (ended?.reason === 'OOMKilled') return outOfMemory(pod, name)
  if (ended) {
    if (ended.exitCode === 0 && (isInit || name === AGENT_CONTAINER)) return undefined
    const hint = ended.exitCode === 0 ? '; give it a command that keeps running' : ''
    const output = ended.message?.trim().slice(-LONGEST_TEXT)
    return {
      reason: 'ContainerFailed',
      message: `the container ${name} exited with code ${ended.exitCode}${hint}`,
      output,
    }
  }
  if (NORMAL_WAITS.includes(waiting?.reason)) return undefined
  return {
    reason: 'ContainerFailed',
    message: `the container ${name} cannot start: ${waiting?.message ?? waiting?.reason}`,
  }
}

const agentOf = (pod: Pod) => pod.status?.containerStatuses?.find(({ name }) => name === AGENT_CONTAINER)
const lastExit = (agent: ContainerStatus | undefined) => agent?.state?.terminated ?? agent?.lastState?.terminated

/** An agent that runs takes its word back when work resumes. One that is down cannot, so its word soon lapses. */
export function saysIdle(pod: Pod, now: Date): boolean {
  const agent = agentOf(pod)
  const exit = lastExit(agent)
  if (parseRecord(exit?.message)?.idle !== true) return false
  return Boolean(agent?.state?.running) || now.getTime() - Date.parse(exit?.finishedAt ?? '') < FRESH_REPORT_MS
}

export function tookBackIdle(pod: Pod): boolean {
  return parseRecord(lastExit(agentOf(pod))?.message)?.idle === false
}

/** The time of the idle stop that the agent has announced, or NaN. */
export function announcedIdle(pod: Pod): number {
  return Date.parse(String(parseRecord(lastExit(agentOf(pod))?.message)?.idleAt))
}

export function saysUnused(pod: Pod): boolean {
  return parseRecord(lastExit(agentOf(pod))?.message)?.unused === true
}

/** Code in the workspace can write this message, so only short text is taken from it. */
function reportOf(agent: ContainerStatus | undefined): Problem[] {
  const problems = parseRecord(lastExit(agent)?.message)?.problems
  const text = (value: unknown) => (typeof value === 'string' ? value.slice(-LONGEST_TEXT) : '')
  return (Array.isArray(problems) ? problems : [])
    .filter(isRecord)
    .filter(({ reason }) => /^[A-Z][A-Za-z]{1,40}$/.test(text(reason)))
    .map(({ reason, message, output }) => ({
      reason: text(reason),
      message: text(message),
      output: text(output) || undefined,
    }))
}

function stepOf(pod: Pod, agent: ContainerStatus | undefined): Problem | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled')
  if (!scheduled) return undefined
  if (scheduled.status !== 'True') {
    const message = scheduled.message ?? 'no node has room yet'
    const forVolume = /PersistentVolumeClaim|persistent volumes|volume binding/i.test(message)
    return { reason: forVolume ? 'WaitingForVolume' : 'WaitingForNode', message }
  }
  if (agent?.state?.running)
    return { reason: 'SettingUp', message: 'fetching projects, running postStart and starting the editor' }
  if (pod.status?.initContainerStatuses?.some(({ state }) => state?.running || state?.terminated)) {
    return { reason: 'Preparing', message: 'running init containers, and pulling their images' }
  }
  return { reason: 'PullingImages', message: 'attaching the volume and pulling images' }
}

/** Whether someone may be working in this pod. */
export function isInUse(pod: Pod): boolean {
  const main = pod.status?.containerStatuses?.find(({ name }) => name === pod.metadata.annotations?.[MAIN_CONTAINER])
  return Boolean(main?.state?.running) || conditionOf(pod, 'Ready')?.status === 'True'
}

/** A workspace is usable once its main container is and setup has ended, whatever its other containers do. */
export function healthOf(pod: Pod): Health {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {}
  const mainName = pod.metadata.annotations?.[MAIN_CONTAINER]
  const main = containerStatuses.find(({ name }) => name === mainName)
  const agent = agentOf(pod)
  const essential = containerStatuses.filter((status) => status === main || (status === agent && !main?.ready))
  const [problem] = [
    ...initContainerStatuses.flatMap((status) => troubleOf(pod, status, true) ?? []),
    ...essential.flatMap((status) => troubleOf(pod, status, false) ?? []),
  ]
  if (problem) return { is: 'broken', problem }
  const ready = conditionOf(pod, 'Ready')?.status
  // When a node goes silent, its pods lose this condition and keep their last container states.
  if (ready === 'False' && main && containerStatuses.every((status) => status.ready)) {
    return {
      is: 'waiting',
      step: { reason: 'WaitingForNode', message: `the node ${pod.spec?.nodeName} does not answer` },
    }
  }
  const report = reportOf(agent)
  // An agent that has exited has reported or failed. Either way, waiting for it would only lock people out.
  const setUp = main?.ready && (!agent || agent.ready || lastExit(agent) || troubleOf(pod, agent, false))
  if (!setUp && ready !== 'True') return { is: 'waiting', step: stepOf(pod, agent) }
  const troubles = containerStatuses.flatMap((status) =>
    status.lastState?.terminated?.reason === 'OOMKilled'
      ? outOfMemory(pod, status.name)
      : (troubleOf(pod, status, false) ?? []),
  )
  return { is: 'usable', problems: [...report, ...troubles].slice(0, MOST_PROBLEMS) }
}
