import { type Hook, LAST_APPLIED, render, standIns, sync, toObjectMaps } from 'leasehold/sdk'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { classOf, tools, workspaceOf } from './workspaces.ts'

const hook = workspaceHook as Hook
export const NOW = new Date('2027-03-01T09:00:00Z')
export const later = (seconds: number) => new Date(NOW.getTime() + seconds * 1000)

export const named = (items: any[], name: string) => items.find((item) => item.name === name)
export const envOf = (container: any) => Object.fromEntries(container.env.map(({ name, value }: any) => [name, value]))

function parts({ children, status }: { children: any[]; status: any }) {
  const [pod, claim] = ['Pod', 'PersistentVolumeClaim'].map((kind) => children.find((child) => child.kind === kind))
  const [{ reason, message }] = status.conditions
  // As Metacontroller gets it, without undefined fields.
  return JSON.parse(JSON.stringify({ pod, claim, status, reason, message, phase: status.phase }))
}

/** The settled children of a workspace with this devfile. */
export function rendered(devfile: object, spec: object = {}, classSpec?: object) {
  const related = classSpec ? [classOf('default', classSpec)] : []
  const result = parts(render(hook, workspaceOf('app', { devfile, ...spec }), { now: NOW, related }))
  const containers = result.pod?.spec.containers ?? []
  const agent = named(containers, 'leasehold-agent')
  return {
    ...result,
    main: named(containers, result.pod?.metadata.annotations['kubectl.kubernetes.io/default-container']),
    agent,
    config: agent && JSON.parse(envOf(agent).LEASEHOLD_AGENT),
    inits: result.pod?.spec.initContainers?.map(({ name }: any) => name) ?? [],
  }
}

/** A running workspace as one hook request. Tests change its parts, and `sync` shows the answer. */
export function running(spec: object = { editor: 'none', devfile: { components: [tools()] } }) {
  const workspace = workspaceOf('app', spec)
  const first = parts(render(hook, workspace, { now: NOW }))
  const state: any = {
    workspace: { ...workspace, status: first.status },
    class: hook.behaviour.related?.[0]?.kind.shipped?.[0],
    observe(child: any) {
      const kind: any = hook.behaviour.children.find((rule) => rule.kind.kind === child.kind)?.kind
      const annotations = { ...child.metadata.annotations, [LAST_APPLIED]: JSON.stringify(child) }
      const metadata = { ...child.metadata, annotations, creationTimestamp: NOW.toISOString() }
      return { ...child, metadata, status: kind.settledStatus(child) }
    },
    annotate({ metadata: { annotations } }: any) {
      state.workspace.metadata.annotations = { ...state.workspace.metadata.annotations, ...annotations }
    },
    /** Keeps the status of the answer for the next request. */
    sync(now = NOW) {
      const related = standIns(hook).filter(({ kind }) => kind !== 'WorkspaceClass')
      const { response, outcome, thrown } = sync(
        hook,
        {
          parent: state.workspace,
          children: toObjectMaps([state.pod, state.claim].filter(Boolean)),
          related: toObjectMaps(state.class ? [...related, state.class] : related),
        },
        now,
      )
      if (outcome === 'error') throw thrown
      const answer = { ...parts(response), outcome, resync: response.resyncAfterSeconds }
      state.workspace.status = answer.status
      return answer
    },
  }
  return Object.assign(state, { pod: state.observe(first.pod), claim: state.observe(first.claim) })
}

/** A pod's status while it is not ready, from each container's. */
export function podStatus(containers: Record<string, object>, more: object = {}) {
  return {
    phase: 'Running',
    conditions: [{ type: 'PodScheduled', status: 'True' }],
    containerStatuses: Object.entries(containers).map(([name, status]) => ({ name, image: 'node:24', ...status })),
    ...more,
  }
}

export const UP = { ready: true, state: { running: {} } }
