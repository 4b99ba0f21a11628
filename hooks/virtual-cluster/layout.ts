import type * as Core from 'kubernetes-types/core/v1.js'
import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { digest, type Kind, type KubeObject, type Stored } from 'leasehold/sdk'
import type { VirtualCluster } from './schema.ts'

export const VIRTUAL_CLUSTER_LABEL = 'leasehold.dev/virtual-cluster'
/** On a control plane's pod, for its Service to select. */
export const INSTANCE_LABEL = 'leasehold.dev/virtual-cluster-instance'
/** vCluster's own label, with the instance's name, on all that it copies to the host. */
export const SYNCED_LABEL = 'vcluster.loft.sh/managed-by'

export const ANNOTATIONS = {
  /** On the parent: pauses it where Git would undo an edit of the spec. */
  paused: 'leasehold.dev/paused',
  /** On the parent: the earlier instance whose data it was asked to take up. */
  restored: 'leasehold.dev/restored-instance',
  /** On the claim: the highest version that may have written to it. On the pod: the one that it runs. */
  version: 'leasehold.dev/kubernetes-version',
  /** On the claim: the last version that was seen to be ready on it. */
  readyVersion: 'leasehold.dev/ready-kubernetes-version',
  /** On the claim: the spec, from which a deleted VirtualCluster is restored. */
  spec: 'leasehold.dev/virtual-cluster-spec',
  /** On a pod: a digest of the user's choices. */
  choices: 'leasehold.dev/choices',
  /** On a pod: a digest of all of it. */
  template: 'leasehold.dev/template',
  /** On the pod: vCluster's configuration, which it mounts as a file. It holds no key. */
  config: 'leasehold.dev/vcluster-config',
} as const

/** The control planes of a namespace share it, as they share the namespace. It has rights only while one runs. */
export const ACCOUNT = 'leasehold-virtual-cluster'
export const API_PORT = 8443
export const DATA_FOLDER = '/data'
export const KEY_FOLDER = `${DATA_FOLDER}/pki`

export const INSTANCE_PATTERN = '^vc-[a-z0-9-]{1,24}-[0-9a-f]{8}$'

/** What the names of all instances of one name start with. */
export function instanceStem(name: string): string {
  return `vc-${name.slice(0, 24)}-`
}

/**
 * vCluster takes every object with its name for its own, and deletes those that its database lacks, claims included.
 * So the name comes from the UID, and a namesake has nothing in common with what came before.
 */
export function newInstance({ metadata: { name, uid = '' } }: KubeObject): string {
  return instanceStem(name) + digest(uid, 8)
}

/** Names that vCluster reads or writes. */
export const secretsOf = (instance: string) => ({
  config: `vc-config-${instance}`,
  keys: `${instance}-certs`,
  kubeconfig: `vc-${instance}`,
})
export const workloadAccountOf = (instance: string) => `vc-workload-${instance}`

export function isPaused({ metadata, spec }: VirtualCluster): boolean {
  return spec.paused || metadata.annotations?.[ANNOTATIONS.paused] === 'true'
}

export const SETTINGS_VARIABLE = 'LEASEHOLD_VIRTUAL_CLUSTER'

/** What Leasehold's containers in a control plane's pod are told. */
export interface CompanionSettings {
  namespace: string
  instance: string
  /** It owns what vCluster copies to the host. */
  service: OwnerReference
  /** It owns the workloads' pods, and is gone while the cluster is paused. */
  binding: OwnerReference
  imagePullSecrets: { name: string }[]
}

export type Service = Stored<Core.Service>
export const Service: Kind<Service> = { apiVersion: 'v1', kind: 'Service', plural: 'services', namespaced: true }
