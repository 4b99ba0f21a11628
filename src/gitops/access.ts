import { FROZEN_LABEL } from '../../hooks/tenant/labels.ts'
import { groupBy } from '../client/tenants/collections.ts'
import {
  type Binding,
  ClusterRoleBinding,
  describe,
  isKind,
  type KubeObject,
  Namespace,
  RoleBinding,
} from '../sdk/index.ts'
import { carriedTenant } from './elsewhere.ts'
import { valueAt } from './findings.ts'
import type { Snapshot } from './model.ts'

export interface AccessChange {
  subject: string
  role: string
  /** Namespaces, `the cluster`, a FleetTenant, or an object that is shared. */
  where: string[]
}

interface Grant {
  subject: string
  role: string
  place: string
}

export function isBinding(object: KubeObject): object is Binding {
  return isKind(RoleBinding, object) || isKind(ClusterRoleBinding, object)
}

function grantsOf(object: KubeObject): Grant[] {
  const members = carriedTenant(object)?.spec.members
  if (members) {
    return members.map(({ kind, role, ...metadata }) => ({
      subject: describe({ kind, metadata }),
      role,
      place: describe(object),
    }))
  }
  const guests = valueAt(object, ['spec', 'sharedWith'])
  const [subjects, role, place] = isBinding(object)
    ? [object.subjects ?? [], object.roleRef?.name, object.metadata.namespace ?? 'the cluster']
    : [Array.isArray(guests) ? guests : [], 'a share', describe(object)]
  return subjects.map(({ kind, ...metadata }) => ({ subject: describe({ kind, metadata }), role, place }))
}

function grantsIn(snapshot: Snapshot): Map<string, Grant> {
  const objects = [...snapshot.values()]
  const frozen = new Set(
    objects.flatMap((object) =>
      isKind(Namespace, object) && object.metadata.labels?.[FROZEN_LABEL] ? object.metadata.name : [],
    ),
  )
  const inForce = (grant: Grant) =>
    frozen.has(grant.place) && grant.role !== 'leasehold-viewer' ? { ...grant, role: `read-only ${grant.role}` } : grant
  return new Map(
    objects
      .flatMap(grantsOf)
      .map(inForce)
      .map((grant) => [JSON.stringify(grant), grant]),
  )
}

/** What `from` grants and `to` does not. A subject that only moves to another binding loses nothing. */
export function accessOnlyIn(from: Snapshot, to: Snapshot): AccessChange[] {
  const staying = grantsIn(to)
  const missing = [...grantsIn(from)].flatMap(([key, grant]) => (staying.has(key) ? [] : grant))
  return [...groupBy(missing, ({ subject, role }) => JSON.stringify([subject, role])).values()].map((group) => {
    const { subject, role } = group[0] as Grant
    return { subject, role, where: group.map(({ place }) => place).sort() }
  })
}
