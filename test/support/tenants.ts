import { join } from 'node:path'
import { LimitRange, Namespace, NetworkPolicy, ResourceQuota } from 'leasehold/sdk'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { canI } from '../../src/client/index.ts'
import type { Cluster } from './cluster.ts'
import { ROOT, until } from './programs.ts'

export const OWNER = 'owner@example.com'
export const GUARDS = [ResourceQuota, LimitRange, NetworkPolicy]
export const FAULTY_SERVER = ['--import=tsx', join(ROOT, 'test/support/faulty-server.ts')]

export const user = (name: string, role = 'owner') => ({ kind: 'User', name, role })

export function tenant(name: string, spec: object = {}, metadata: object = {}): any {
  return {
    apiVersion: Tenant.apiVersion,
    kind: 'Tenant',
    metadata: { name, ...metadata },
    spec: { members: [user(OWNER)], ...spec },
  }
}

export function tier(name: string, spec: object = {}): any {
  return { apiVersion: Tier.apiVersion, kind: 'Tier', metadata: { name }, spec }
}

/** An object of a kind that the tests have no other need to name. */
export function object(apiVersion: string, kind: string, namespace: string | undefined, fields: any = {}): any {
  return { apiVersion, kind, ...fields, metadata: { name: 'probe', namespace, ...fields.metadata } }
}

export function kindOf({ apiVersion, kind, metadata }: any) {
  const plural = kind.toLowerCase().replace(/s$/, 'se').replace(/icy$/, 'icie')
  return { apiVersion, kind, plural: `${plural}s`, namespaced: metadata.namespace !== undefined }
}

export function container(fields: any = {}) {
  const securityContext = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    ...fields.securityContext,
  }
  return { name: 'main', image: 'registry.example.com/team/app:1', ...fields, securityContext }
}

/** A pod that the default Tier admits, until `spec` or `main` spoils it. */
export function pod(namespace: string, spec: any = {}, main: any = {}, metadata: object = {}) {
  const securityContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } }
  return object('v1', 'Pod', namespace, { metadata, spec: { securityContext, containers: [container(main)], ...spec } })
}

export function binding(namespace: string, subjects: object[], metadata: object = {}, role = 'leasehold-viewer') {
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role }
  return object('rbac.authorization.k8s.io/v1', 'RoleBinding', namespace, { metadata, roleRef, subjects })
}

/** The API server's reason for refusing a request, or 'admitted'. */
export function verdict(request: Promise<unknown>): Promise<string> {
  return request.then(
    () => 'admitted',
    (error) => error.message,
  )
}

export function tryCreate(client, given: any): Promise<string> {
  return verdict(client.create(kindOf(given), given, { dryRun: true }))
}

export async function create(client, given: any): Promise<any> {
  return client.create(kindOf(given), given)
}

export async function readyTenant(cluster: Cluster, given: any): Promise<any> {
  await cluster.client.create(Tenant, given)
  return cluster.reaches(Tenant, given.metadata)
}

export async function editTenant(cluster: Cluster, name: string, spec: object, reason?: string): Promise<any> {
  await cluster.client.patch(Tenant, { name }, { spec })
  return cluster.reaches(Tenant, { name }, reason)
}

export function hasAccess(cluster: Cluster, who: string, namespace: string, groups: string[] = []): Promise<boolean> {
  return canI(cluster.as(who, groups), { verb: 'list', resource: 'pods', namespace })
}

export function losesAccess(cluster: Cluster, who: string, namespace: string) {
  return until(`${who} to lose access to ${namespace}`, async () => !(await hasAccess(cluster, who, namespace)))
}

/** A namespace and its guards, as stored. */
export function guarded(cluster: Cluster, name: string): Promise<any[]> {
  const guards = GUARDS.map((kind) => cluster.client.get<any>(kind, { name: 'leasehold', namespace: name }))
  return Promise.all([cluster.client.get(Namespace, { name }), ...guards])
}
