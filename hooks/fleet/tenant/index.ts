import { build, defineHook, findCondition, isApplied, reconciling, type State } from 'leasehold/sdk'
import { API_VERSION } from '../labels.ts'
import { TenantPlacement } from '../placement/index.ts'
import { type Home, homeOf, seeks } from '../placement/schema.ts'
import { fleetTenantReasons } from '../reasons.ts'
import { fleetJoinPolicy } from './join.ts'
import { type FleetTenant as FleetTenantObject, FleetTenantSpec, FleetTenantStatus } from './schema.ts'

function remembered({ status }: FleetTenant): Home | undefined {
  return status?.cluster ? { cluster: status.cluster, reason: status.placedBecause ?? '' } : undefined
}

/** The record decides. The FleetTenant's own status stands in only where the record has been lost. */
function homeFor(tenant: FleetTenant, record: TenantPlacement | undefined): Home | undefined {
  const { spec } = tenant
  const home = homeOf(record) ?? remembered(tenant)
  const offer = record?.status?.offer
  if (!offer || !seeks(spec, home) || (spec.cluster ?? offer.cluster) !== offer.cluster) return home
  return home ? { cluster: offer.cluster, reason: `spec.cluster moved it from ${home.cluster}` } : offer
}

/** Both ways round, so that a field that was removed counts as a difference. */
function hasSpec(record: TenantPlacement, spec: TenantPlacement['spec']): boolean {
  const wanted = { ...record, spec }
  return isApplied(wanted, record) && isApplied(record, wanted)
}

function stateOf({ metadata, status }: TenantPlacement): State | undefined {
  const condition = findCondition(status, 'Ready')
  // A new tenant passes through several steps in a moment. One status for them all saves as many writes.
  if (!condition || condition.observedGeneration !== metadata.generation || condition.reason === 'Placing') return
  const { reason, message } = condition
  if (condition.status === 'True') return { type: 'Ready', reason, message }
  return { type: findCondition(status, 'Stalled') ? 'Stalled' : 'Reconciling', reason, message }
}

export const fleetTenantHook = defineHook({
  apiVersion: API_VERSION,
  kind: 'FleetTenant',
  plural: 'fleettenants',
  namespaced: false,
  optional: true,
  description: 'A Tenant that the hub places on one of its MemberClusters, and never moves unasked.',
  spec: FleetTenantSpec,
  status: FleetTenantStatus,
  example: { template: { spec: { members: [{ kind: 'User', name: 'dev@example.com', role: 'owner' }] } } },
  columns: [
    { name: 'Cluster', jsonPath: '.status.cluster' },
    { name: 'Tier', jsonPath: '.spec.template.spec.tier' },
    { name: 'Priority', jsonPath: '.spec.priority', type: 'integer', wide: true },
  ],
  children: [{ kind: TenantPlacement, keep: true }],
  policies: [fleetJoinPolicy],
  // The record of a tenant that was never placed has nothing to remember.
  finalize: ({ observed }) => ({ discard: observed.list(TenantPlacement).filter((record) => !homeOf(record)) }),
  reasons: fleetTenantReasons,
  sync({ parent, observed }) {
    const { name } = parent.metadata
    const record = observed.get(TenantPlacement, name)
    const home = homeFor(parent, record)
    const spec: TenantPlacement['spec'] = { ...parent.spec, template: JSON.stringify(parent.spec.template) }
    if (home) spec.home = home
    // Only what has been read back is reported, so that the status never names a member that the record refused.
    const recorded = homeOf(record) ?? remembered(parent)
    const status: FleetTenantStatus = recorded ? { cluster: recorded.cluster, placedBecause: recorded.reason } : {}
    if (record?.status?.member) status.member = record.status.member
    if (record?.status?.leaving) status.leaving = record.status.leaving
    const relayed = record && hasSpec(record, spec) && stateOf(record)
    const state = relayed || reconciling('WaitingForChildren', `waiting for TenantPlacement ${name}`)
    return { state, status, children: [build(TenantPlacement, { metadata: { name }, spec })] }
  },
})

export type FleetTenant = FleetTenantObject
export const FleetTenant = fleetTenantHook.parent
