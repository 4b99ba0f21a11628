import type { Container, PodSpec } from 'kubernetes-types/core/v1.js'
import {
  isKind,
  type KubeObject,
  type LimitRange,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
} from '../sdk/index.ts'

// What a cluster adds to a rendered object. Only the lengths of the sample values matter.

export const UID = '00000000-0000-0000-0000-000000000000'
/** As long as a time is in protobuf. */
const TIME = '-'.repeat(8)
const DIGEST = '0'.repeat(64)
const ADDRESS = '10.100.100.100'

/** The pod with the defaults of the API server and of its namespace's LimitRange. */
export function admittedPod(spec: PodSpec, range: LimitRange | undefined): PodSpec {
  const defaults = range?.spec?.limits.find(({ type }) => type === 'Container')
  const admitted = ({ resources: { requests, limits } = {}, ...container }: Container): Container => ({
    imagePullPolicy: 'IfNotPresent',
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    ...container,
    resources: {
      requests: { ...defaults?.defaultRequest, ...limits, ...requests },
      limits: { ...defaults?.default, ...limits },
    },
  })
  const tolerate = (state: string) => ({ key: `node.kubernetes.io/${state}`, operator: 'Exists', effect: 'NoExecute' })
  return {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    serviceAccountName: 'default',
    preemptionPolicy: 'PreemptLowerPriority',
    ...spec,
    tolerations: [...(spec.tolerations ?? []), tolerate('not-ready'), tolerate('unreachable')],
    containers: spec.containers.map(admitted),
    initContainers: spec.initContainers?.map(admitted),
  }
}

function podStatus({ containers, initContainers }: PodSpec): object {
  const statusOf = ({ name, image, resources, volumeMounts }: Container) => ({
    name,
    image,
    imageID: `${image}@sha256:${DIGEST}`,
    containerID: `containerd://${DIGEST}`,
    state: { running: { startedAt: TIME } },
    resources,
    allocatedResources: resources?.requests,
    volumeMounts: volumeMounts?.map(({ name, mountPath }) => ({ name, mountPath })),
  })
  const conditions = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled']
  return {
    phase: 'Running',
    conditions: conditions.map((type) => ({
      type,
      status: 'True',
      lastProbeTime: '',
      lastTransitionTime: TIME,
      observedGeneration: 1,
    })),
    hostIP: ADDRESS,
    hostIPs: [{ ip: ADDRESS }],
    podIP: ADDRESS,
    podIPs: [{ ip: ADDRESS }],
    startTime: TIME,
    containerStatuses: containers.map(statusOf),
    initContainerStatuses: initContainers?.map(statusOf),
  }
}

/** Each part is written by another of Kubernetes' own controllers. */
export function additionsTo(object: KubeObject): object[] {
  if (isKind(Pod, object) && object.spec) return [{ status: podStatus(object.spec) }]
  if (isKind(ResourceQuota, object)) return [{ status: ResourceQuota.settledStatus?.(object) }]
  if (isKind(Namespace, object))
    return [{ metadata: { labels: { 'kubernetes.io/metadata.name': object.metadata.name } } }]
  if (!isKind(PersistentVolumeClaim, object)) return []
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes', 'pv.kubernetes.io/bound-by-controller': 'yes' }
  return [
    { metadata: { annotations }, spec: { volumeName: `pvc-${UID}` } },
    { status: { ...PersistentVolumeClaim.settledStatus?.(object), accessModes: object.spec?.accessModes } },
  ]
}
