import type * as Apps from 'kubernetes-types/apps/v1.js'
import type * as Core from 'kubernetes-types/core/v1.js'
import type { Kind, Stored } from 'leasehold/sdk'

/**
 * Metacontroller caches every object of a child kind, and holds rights on them all. Clusters have thousands of
 * Deployments and ReplicaSets, and next to none of these.
 */
export type ReplicationController = Stored<Core.ReplicationController>
export const ReplicationController: Kind<ReplicationController> = {
  apiVersion: 'v1',
  kind: 'ReplicationController',
  plural: 'replicationcontrollers',
  namespaced: true,
  settledStatus: ({ spec }) => ({ replicas: spec?.replicas, readyReplicas: spec?.replicas }),
}

export type DaemonSet = Stored<Apps.DaemonSet>
export const DaemonSet: Kind<DaemonSet> = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  plural: 'daemonsets',
  namespaced: true,
}
