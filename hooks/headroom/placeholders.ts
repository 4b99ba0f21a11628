import type { PodSpec } from 'kubernetes-types/core/v1.js'
import { build, childName, digest, Stall } from 'leasehold/sdk'
import { ReplicationController } from './kinds.ts'
import { HEADROOM_NAMESPACE, LOCKED_DOWN, podBase } from './pods.ts'
import type { Headroom } from './schema.ts'
import { reservedFor } from './shape.ts'

export const PLACEHOLDER_LABEL = 'leasehold.dev/placeholder'
const SHAPE_LABEL = 'leasehold.dev/shape'
const ZONE = 'topology.kubernetes.io/zone'
const OVERCOMMITTED = new Set(['cpu', 'memory', 'ephemeral-storage'])

export function placeholderPod(workspace: PodSpec, image: string, secrets: string[]): PodSpec {
  const requests = reservedFor(workspace)
  // Kubernetes wants a limit on devices and huge pages, equal to the request.
  const limits = Object.entries(requests).filter(([name]) => !OVERCOMMITTED.has(name))
  const resources = { requests, ...(limits.length > 0 && { limits: Object.fromEntries(limits) }) }
  return {
    ...podBase(workspace, secrets),
    ...(workspace.runtimeClassName && { runtimeClassName: workspace.runtimeClassName }),
    containers: [{ name: 'placeholder', image, resources, securityContext: LOCKED_DOWN }],
  }
}

/** A ReplicationController never replaces running pods, so each shape has its own. */
function controller(headroom: string, spec: PodSpec, replicas: number): ReplicationController {
  const shape = digest(spec)
  const labels = { [PLACEHOLDER_LABEL]: headroom, [SHAPE_LABEL]: shape }
  return build(ReplicationController, {
    metadata: { name: childName([headroom, shape]), namespace: HEADROOM_NAMESPACE },
    spec: { replicas, selector: labels, template: { metadata: { labels }, spec } },
  })
}

export function placeholders({ metadata: { name }, spec }: Headroom, pod: PodSpec, replicas: number) {
  const zones = [...new Set(spec.zones)]
  if (zones.length === 0) {
    // As a requirement, it would keep placeholders off every node that has no zone.
    const spread = { topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' }
    const topologySpreadConstraints = [{ ...spread, labelSelector: { matchLabels: { [PLACEHOLDER_LABEL]: name } } }]
    return [controller(name, { ...pod, topologySpreadConstraints }, replicas)]
  }
  const only = pod.nodeSelector?.[ZONE]
  if (only && zones.some((zone) => zone !== only)) {
    throw new Stall('ZoneNotAllowed', `the class keeps its workspaces in ${only}`, ['spec', 'zones'])
  }
  return zones.map((zone, index) => {
    const share = Math.floor(replicas / zones.length) + Number(index < replicas % zones.length)
    return controller(name, { ...pod, nodeSelector: { ...pod.nodeSelector, [ZONE]: zone } }, share)
  })
}
