import {
  celRules,
  celString,
  DnsLabel,
  DnsName,
  MapOf,
  OneOf,
  Quantity,
  type Resource,
  type Static,
  Type,
} from 'leasehold/sdk'
import { RESERVED_KEY_PATTERN } from '../tenant/index.ts'
import { LabelValue } from '../tier/index.ts'

export function MinorVersion(description: string) {
  const expected = 'a minor version of Kubernetes in quotes, such as "1.34"'
  return Type.String({ pattern: '^1\\.[1-9][0-9]$', maxLength: 4, expected, description })
}

export function PullSecrets(description: string) {
  return Type.Optional(Type.Array(DnsName(), { maxItems: 16, description }))
}

const labels = (description: string, options: object = {}) =>
  Type.Optional(MapOf(LabelValue, { maxProperties: 16, description, ...options }))
/** Metacontroller makes these pods, and admission lets it write the labels that members may not. */
const UNRESERVED = celRules({
  rule: `self.all(key, key != 'controller-uid' && !key.startsWith('vcluster.loft.sh/') && !key.matches(${celString(RESERVED_KEY_PATTERN)}))`,
  message: 'the labels of Leasehold, Pod Security, Metacontroller and vCluster are reserved',
})
const synced = (description: string, standard = false) => Type.Boolean({ description, default: standard })

const Taint = Type.String({
  pattern:
    '^[A-Za-z0-9]([-A-Za-z0-9_./]*[A-Za-z0-9])?(=[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?:(NoSchedule|PreferNoSchedule|NoExecute)$',
  maxLength: 400,
  expected: 'a taint as key:Effect or key=value:Effect, such as pool=batch:NoSchedule',
})

export const VirtualClusterSpec = Type.Object({
  version: MinorVersion('The Kubernetes version. It may rise by one minor version at a time, and never fall.'),
  class: DnsName({ default: 'default', description: 'The VirtualClusterClass that has its images and sizes.' }),
  size: Type.Optional(
    DnsLabel({ description: "One of the class's sizes, for the control plane. Default: its first." }),
  ),
  storage: Type.Object(
    {
      size: Quantity({ description: 'It may grow, where the StorageClass allows that.', default: '5Gi' }),
      storageClassName: Type.Optional(DnsName({ description: 'It counts only when the claim is made.' })),
    },
    { description: "The claim that holds the cluster's database.", default: {} },
  ),
  sync: Type.Object(
    {
      persistentVolumeClaims: synced('Claims get volumes from the host.', true),
      ingresses: synced("Ingresses are served by the host's controller, under the Tier's hosts."),
      podDisruptionBudgets: synced("Disruption budgets hold when the host's nodes are drained."),
      allConfigMaps: synced('Every ConfigMap, and not only those in use.'),
      allSecrets: synced('Every Secret, and not only those in use.'),
    },
    { description: 'What is copied to the host, besides pods, Services and what they refer to.', default: {} },
  ),
  nodePool: Type.Optional(
    Type.Object(
      {
        nodeSelector: labels("Laid over each pod's own."),
        tolerations: Type.Optional(
          Type.Array(Taint, { maxItems: 16, description: 'Taints that every pod tolerates.' }),
        ),
      },
      { description: 'Where the workloads and the control plane run.' },
    ),
  ),
  runtimeClassName: Type.Optional(DnsName({ description: "Every pod's RuntimeClass, whatever the pod asks for." })),
  priorityClassName: Type.Optional(DnsName({ description: "Every pod's PriorityClass on the host." })),
  podLabels: labels(
    'Labels for the pods of the control plane and DNS, such as those that the Tier requires.',
    UNRESERVED,
  ),
  imagePullSecrets: PullSecrets(
    "Secrets in this namespace, beside the class's, for the control plane and for pods that name none.",
  ),
  paused: Type.Boolean({ description: 'Stops the control plane and every workload. All data stays.', default: false }),
})
export type VirtualClusterSpec = Static<typeof VirtualClusterSpec>

export const VirtualClusterStatus = Type.Object({
  phase: OneOf(['Starting', 'Running', 'Pausing', 'Paused', 'Deleting'], { description: 'Where it stands.' }),
  instance: Type.String({
    description: "The name of its claim, Service and pod, and the end of its workloads' names.",
  }),
  version: Type.Optional(MinorVersion('The version that its data has reached.')),
  endpoint: Type.String({ description: 'Its API server, for pods in this namespace.' }),
})
export type VirtualClusterStatus = Static<typeof VirtualClusterStatus>

export type VirtualCluster = Resource<VirtualClusterSpec, VirtualClusterStatus>
