import { type AdmissionPolicy, celAnnotation, celString, defineHook } from 'leasehold/sdk'
import { API_VERSION, EXECUTOR, FORGET_ANNOTATION } from '../labels.ts'
import { MemberCluster } from '../member/index.ts'
import { ManifestWork } from '../ocm.ts'
import { placementReasons } from '../reasons.ts'
import { Seat } from '../seat.ts'
import {
  HOME_IS_NEVER_LOST,
  seeks,
  type TenantPlacement as TenantPlacementObject,
  TenantPlacementSpec,
  TenantPlacementStatus,
} from './schema.ts'
import { sync } from './sync.ts'

/** Without these records, FleetTenants that Git puts back would be placed afresh, away from their data. */
const recordsPolicy: AdmissionPolicy = {
  name: 'leasehold-tenant-placement-records',
  match: [
    { apiGroups: ['leasehold.dev'], resources: ['tenantplacements'], operations: ['DELETE'] },
    { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], operations: ['DELETE'] },
  ],
  when: "request.kind.kind == 'TenantPlacement' || oldObject.metadata.name == 'tenantplacements.leasehold.dev'",
  validations: [
    {
      expression: [
        `${celAnnotation('oldObject', FORGET_ANNOTATION)} == 'true'`,
        "request.kind.kind == 'TenantPlacement' && !has(oldObject.spec.home) && !oldObject.?status.?home.hasValue()",
        "oldObject.?status.?conditions.orValue([]).exists(c, c.reason == 'Withdrawn')",
      ].join(' || '),
      message: celString(
        `a TenantPlacement is the record of which member has a tenant's data. To delete one that is in use, or their CRD, first annotate it ${FORGET_ANNOTATION}=true`,
      ),
    },
  ],
}

/**
 * A parent of its own, because Metacontroller asks what a parent relates to only when its spec changes. Recording the
 * home in the spec is such a change, and from then on no event on a MemberCluster wakes this tenant.
 */
export const tenantPlacementHook = defineHook({
  apiVersion: API_VERSION,
  kind: 'TenantPlacement',
  plural: 'tenantplacements',
  namespaced: false,
  optional: true,
  partOf: 'fleet-tenant',
  description: "The record of a FleetTenant's member, which outlives the FleetTenant. Leasehold makes these.",
  spec: TenantPlacementSpec,
  status: TenantPlacementStatus,
  rules: [HOME_IS_NEVER_LOST],
  example: { home: { cluster: 'east', reason: 'spec.cluster named it' } },
  columns: [{ name: 'Cluster', jsonPath: '.spec.home.cluster' }],
  children: [{ kind: Seat, update: 'OnDelete' }, { kind: ManifestWork }],
  related: [
    {
      kind: MemberCluster,
      select: ({ spec }) => (seeks(spec, spec.home) ? (spec.cluster ? { names: [spec.cluster] } : {}) : undefined),
    },
    // This only brings the kind's CRD along.
    { kind: Seat, select: () => undefined },
  ],
  rights: [
    {
      apiGroups: ['work.open-cluster-management.io'],
      resources: [ManifestWork.plural],
      resourceNames: [`system:serviceaccount:${EXECUTOR.namespace}:${EXECUTOR.name}`],
      verbs: ['execute-as'],
    },
  ],
  policies: [recordsPolicy],
  reasons: placementReasons,
  sync,
})

export type TenantPlacement = TenantPlacementObject
export const TenantPlacement = tenantPlacementHook.parent
