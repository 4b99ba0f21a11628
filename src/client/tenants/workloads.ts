import type { PodSpec, PodTemplateSpec } from 'kubernetes-types/core/v1.js'
import { controllerOf, describe, digest, isTerminating, type KubeObject, Pod, typeOf } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { groupBy } from './collections.ts'
import { CronJob, Deployment, StatefulSet } from './kinds.ts'
import { isUnfinished } from './usage.ts'

/** Pods that admission would judge alike, or a template that has no pod at present. */
export interface Workload {
  name: string
  pods: Pod[]
  /** What its controller would submit for the next pod. */
  template: PodTemplateSpec
}

/** The scheduler's binding leaves no entry in managedFields, so an entry means that the pod's author chose the node. */
function choseItsNode({ metadata }: Pod): boolean {
  type Fields = { 'f:spec'?: { 'f:nodeName'?: object } } | undefined
  return metadata.managedFields?.some(({ fieldsV1 }) => (fieldsV1 as Fields)?.['f:spec']?.['f:nodeName']) ?? false
}

/** Without what admission, the scheduler and `kubectl debug` added, all of which a new pod is refused for. */
function asSubmitted(pod: Pod): PodTemplateSpec {
  const { priority, preemptionPolicy, overhead, ephemeralContainers, nodeName, ...spec } = pod.spec as PodSpec
  const { labels, annotations } = pod.metadata
  return { metadata: { labels, annotations }, spec: choseItsNode(pod) ? { ...spec, nodeName } : spec }
}

/** Kubernetes' own controllers make their pods from one template for each revision. */
function likeness(pod: Pod): string {
  const owner = controllerOf(pod)
  if (!owner || !/^(apps\/|batch\/)?v1$/.test(owner.apiVersion)) return pod.metadata.name
  const containers = pod.spec?.containers.map(({ image, resources }) => [image, resources])
  return digest([owner.uid, pod.metadata.labels?.['controller-revision-hash'], containers], 32)
}

function running(pods: Pod[]): Workload {
  const first = pods[0] as Pod
  const { kind, name } = controllerOf(first) ?? { kind: first.kind, name: first.metadata.name }
  return { name: `${kind} ${name}`, pods, template: asSubmitted(first) }
}

function idle({ kind, metadata: { name } }: KubeObject, template: PodTemplateSpec = {}): Workload {
  return { name: describe({ kind, metadata: { name } }), pods: [], template }
}

export async function workloadsIn(client: Client, namespace: string): Promise<Workload[]> {
  const [pods, cronJobs, deployments, statefulSets] = await Promise.all([
    client.list(Pod, { namespace }),
    client.list(CronJob, { namespace }),
    client.list(Deployment, { namespace }),
    client.list(StatefulSet, { namespace }),
  ])
  const live = pods.filter((pod) => isUnfinished(pod) && !isTerminating(pod) && controllerOf(pod)?.kind !== 'Node')
  const scaledToZero = ({ spec }: { spec?: { replicas?: number } }) => spec?.replicas === 0
  return [
    ...[...groupBy(live, likeness).values()].map(running),
    ...cronJobs.map((cronJob) => idle(cronJob, cronJob.spec?.jobTemplate.spec?.template)),
    ...deployments.filter(scaledToZero).map((deployment) => idle(deployment, deployment.spec?.template)),
    ...statefulSets.filter(scaledToZero).map((set) => {
      const { metadata, spec } = set.spec?.template ?? {}
      const claimed = (set.spec?.volumeClaimTemplates ?? []).map(({ metadata: { name = '' } = {} }) => name)
      const volumes = [
        ...(spec?.volumes ?? []).filter(({ name }) => !claimed.includes(name)),
        ...claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
      ]
      return idle(set, { metadata, spec: { ...(spec as PodSpec), volumes } })
    }),
  ]
}

/** The workload's next pod, for a namespace that has none of its service accounts. */
export function trialPod({ template: { metadata, spec } }: Workload, namespace: string): Pod {
  return {
    ...typeOf(Pod),
    metadata: { name: 'trial', namespace, labels: metadata?.labels, annotations: metadata?.annotations },
    spec: { ...(spec as PodSpec), serviceAccount: 'default', serviceAccountName: 'default' },
  }
}
