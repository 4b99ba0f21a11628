import { FleetTenant, ManagedCluster, MemberCluster } from '../../hooks/fleet/index.ts'
import { listedNamespaces, Tenant } from '../../hooks/tenant/index.ts'
import { describe, isKind, type KubeObject, typeOf } from '../sdk/index.ts'
import { valueAt } from './findings.ts'

// Some kinds act through a Job or on another cluster, where no child shows what they do. Their specs do.

/** The Tenant that a FleetTenant becomes on its member. */
export function carriedTenant(object: KubeObject | undefined): Tenant | undefined {
  const spec = object && isKind(FleetTenant, object) && (valueAt(object, ['spec', 'template', 'spec']) ?? {})
  return object && spec ? Tenant.read({ ...typeOf(Tenant), metadata: object.metadata, spec } as KubeObject) : undefined
}

/** Files cannot say that a member has joined, so each is taken to have, and to be healthy. */
export function joinedMembers(objects: readonly KubeObject[]): KubeObject[] {
  const status = { conditions: [{ type: 'ManagedClusterConditionAvailable', status: 'True' }] }
  return objects
    .filter((object) => isKind(MemberCluster, object))
    .map(({ metadata: { name } }) => ({
      ...typeOf(ManagedCluster),
      metadata: { name },
      spec: { hubAcceptsClient: true },
      status,
    }))
}

/** What goes with a deleted add-on. */
export function lostWith(object: KubeObject): string | undefined {
  const losses = Object.entries({ volumes: 'ITS VOLUMES', crds: 'ITS CRDS AND ALL THEIR OBJECTS' })
  const lost = losses.filter(([field]) => valueAt(object, ['spec', 'uninstall', field]) === 'Delete')
  return lost.length > 0 ? `WITH ${lost.map(([, what]) => what).join(' AND ')}` : undefined
}

/** The namespaces that a FleetTenant's edit or deletion leaves behind on its member, which always keeps them. */
export function leftOnMember(old: KubeObject, object: KubeObject | undefined) {
  const [was, is] = [carriedTenant(old), carriedTenant(object)]
  if (!was) return []
  const staying = new Set(is && listedNamespaces(is).map(({ name }) => name))
  return listedNamespaces(was)
    .filter(({ name }) => !staying.has(name))
    .map(({ name }) => ({ name, note: `on the member of ${describe(old)}` }))
}
