import type { Condition, Kind, KubeObject } from 'leasehold/sdk'

// The parts of Open Cluster Management's kinds that we read and write.

export interface ManagedCluster extends KubeObject {
  spec?: { hubAcceptsClient?: boolean; taints?: { key: string; effect: string }[] }
  status?: {
    conditions?: Condition[]
    allocatable?: Record<string, string | number>
    clusterClaims?: { name: string; value: string }[]
  }
}
export const ManagedCluster: Kind<ManagedCluster> = {
  apiVersion: 'cluster.open-cluster-management.io/v1',
  kind: 'ManagedCluster',
  plural: 'managedclusters',
  namespaced: false,
}

/** On a member. OCM copies its value into the ManagedCluster's status. */
export interface ClusterClaim extends KubeObject {
  spec: { value: string }
}
export const ClusterClaim: Kind<ClusterClaim> = {
  apiVersion: 'cluster.open-cluster-management.io/v1alpha1',
  kind: 'ClusterClaim',
  plural: 'clusterclaims',
  namespaced: false,
}

export interface ManifestStatus {
  conditions?: Condition[]
  statusFeedback?: { values?: { name: string; fieldValue: { string?: string; integer?: number } }[] }
}

export interface ManifestWork extends KubeObject {
  spec: {
    workload: { manifests: (KubeObject & { spec: object })[] }
    deleteOption?: { propagationPolicy: 'Orphan' | 'Foreground' }
    manifestConfigs?: object[]
    executor?: object
  }
  status?: { conditions?: Condition[]; resourceStatus?: { manifests?: ManifestStatus[] } }
}
export const ManifestWork: Kind<ManifestWork> = {
  apiVersion: 'work.open-cluster-management.io/v1',
  kind: 'ManifestWork',
  plural: 'manifestworks',
  namespaced: true,
}
