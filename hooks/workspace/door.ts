import type { Container } from 'kubernetes-types/core/v1.js'
import { controllerOf, isTerminating, type KubeObject, type Pod } from 'leasehold/sdk'
import { envList, jsonValue, RESTRICTED } from './containers.ts'
import { publicEndpoints } from './devfile/components.ts'
import { audienceOf, DOOR_CONFIG, DOOR_CONTAINER, DOOR_PORT, type DoorConfig, EDITOR_PORT, POD_UID } from './layout.ts'
import { mirrored } from './network.ts'
import type { Plan } from './plan.ts'
import { configIn } from './pod-config.ts'

const RESOURCES = { requests: { cpu: '10m', memory: '32Mi' }, limits: { memory: '256Mi' } }

const pathOf = (given = '') => `/${given.replace(/^[/\\\s]+/, '')}`

/**
 * The container through which the gateway comes in. It is apart from the agent, which exits to report and would cut
 * every connection. It mounts nothing.
 */
export function doorContainer({ workspace, class: workspaceClass, editor, containers }: Plan): Container | undefined {
  if (!workspaceClass.gateway) return undefined
  const endpoints = publicEndpoints(containers)
    .filter(({ protocol }) => protocol !== 'tcp' && protocol !== 'udp')
    .map(({ name, targetPort, path }) => ({ name, port: targetPort, path: pathOf(path) }))
  if (!editor?.command && endpoints.length === 0) return undefined
  const config: DoorConfig = {
    workspaceUid: workspace.metadata.uid ?? '',
    publicKeys: [...new Set(workspaceClass.gateway.publicKeys)].sort(),
    editor: editor?.command ? { port: EDITOR_PORT, path: pathOf(editor.urlPath) } : undefined,
    endpoints,
  }
  return {
    name: DOOR_CONTAINER,
    image: mirrored(workspaceClass.agentImage, workspaceClass),
    args: ['door'],
    env: [
      ...envList({ [DOOR_CONFIG]: jsonValue(config) }),
      { name: POD_UID, valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } },
    ],
    resources: RESOURCES,
    securityContext: RESTRICTED,
  }
}

export interface Door extends Omit<DoorConfig, 'workspaceUid'> {
  host: string
  port: number
  /** What a pass must name. */
  audience: string
}

/** Where the gateway finds a workspace. It is read from the pod, which may be older than the spec and the class. */
export function doorOf(workspace: KubeObject, pod: Pod): Door | undefined {
  const { uid } = workspace.metadata
  const host = pod.status?.podIP
  // The address of a pod that has ended may be another's by now.
  const live = pod.status?.phase === 'Running' && !isTerminating(pod)
  const config = configIn<DoorConfig>(pod, DOOR_CONTAINER, DOOR_CONFIG)
  if (!uid || controllerOf(pod)?.uid !== uid || !host || !live || !config) return undefined
  const { publicKeys, editor, endpoints } = config
  return { host, port: DOOR_PORT, audience: audienceOf(uid, pod.metadata.uid ?? ''), publicKeys, editor, endpoints }
}
