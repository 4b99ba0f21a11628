import type * as Apps from 'kubernetes-types/apps/v1.js'
import type * as Batch from 'kubernetes-types/batch/v1.js'
import type * as Core from 'kubernetes-types/core/v1.js'
import type { Kind, KubeObject, Stored } from '../../sdk/index.ts'

function namespaced<T = KubeObject>(apiVersion: string, kind: string, plural: string): Kind<Stored<T>> {
  return { apiVersion, kind, plural, namespaced: true }
}

export const ServiceAccount = namespaced('v1', 'ServiceAccount', 'serviceaccounts')
export type Service = Stored<Core.Service>
export const Service = namespaced<Core.Service>('v1', 'Service', 'services')
export const Ingress = namespaced('networking.k8s.io/v1', 'Ingress', 'ingresses')
export const HTTPRoute = namespaced('gateway.networking.k8s.io/v1', 'HTTPRoute', 'httproutes')
export const Deployment = namespaced<Apps.Deployment>('apps/v1', 'Deployment', 'deployments')
export const StatefulSet = namespaced<Apps.StatefulSet>('apps/v1', 'StatefulSet', 'statefulsets')
export const CronJob = namespaced<Batch.CronJob>('batch/v1', 'CronJob', 'cronjobs')
