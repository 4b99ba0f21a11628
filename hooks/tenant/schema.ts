import { celRules, DnsLabel, keyedBy, MapOf, OneOf, type Resource, type Static, Type } from 'leasehold/sdk'
import { LabelValue, MOST_NAMESPACES, QuantityMap } from '../tier/index.ts'

export const Member = Type.Object(
  {
    kind: OneOf(['User', 'Group', 'ServiceAccount'], { description: 'What `name` names.' }),
    name: Type.String({ description: 'The name as the API server sees it.', minLength: 1, maxLength: 253 }),
    namespace: Type.Optional(DnsLabel({ description: "A ServiceAccount's namespace." })),
    role: DnsLabel({
      description: '`owner`, `developer`, `viewer`, or a role that the Tier adds.',
      maxLength: 32,
      default: 'viewer',
    }),
  },
  celRules({
    rule: "(self.kind == 'ServiceAccount') == has(self.__namespace__)",
    message: 'a ServiceAccount needs a namespace, and other kinds take none',
  }),
)
export type Member = Static<typeof Member>

const Enforcement = (description: string, options: object = {}) =>
  OneOf(['Enforce', 'Audit'], { description, ...options })
const Labels = (description: string) => Type.Optional(MapOf(LabelValue, { description, maxProperties: 64 }))
const Annotations = (description: string) =>
  Type.Optional(MapOf(Type.String({ maxLength: 4096 }), { description, maxProperties: 32 }))

const TenantNamespace = Type.Object({
  name: DnsLabel({
    description: 'An existing namespace is adopted only if an administrator has labelled it for this tenant.',
  }),
  quota: Type.Optional(QuantityMap("This namespace's slice of the budget. What is not sliced is shared out equally.")),
  labels: Labels('Labels for this namespace, over `namespaceLabels`.'),
  annotations: Annotations('Annotations for this namespace, over `namespaceAnnotations`.'),
  enforcement: Type.Optional(Enforcement("Overrides the tenant's `enforcement` for this namespace.")),
})
export type TenantNamespace = Static<typeof TenantNamespace>

export const TenantSpec = Type.Object({
  tier: DnsLabel({ description: 'The Tier whose budget and rules apply.', default: 'default' }),
  members: Type.Array(Member, { description: 'Who has access to the namespaces.', default: [], maxItems: 2048 }),
  namespaces: Type.Optional(
    Type.Array(TenantNamespace, {
      description:
        'The default is one, named as the tenant. One that leaves the list loses its members, and keeps its data, guards and slice.',
      maxItems: MOST_NAMESPACES,
      ...keyedBy('name'),
    }),
  ),
  quota: Type.Optional(QuantityMap("The budget of all the namespaces together, laid over the Tier's.")),
  namespaceLabels: Labels('Labels for every namespace.'),
  namespaceAnnotations: Annotations('Annotations for every namespace.'),
  enforcement: Enforcement('`Audit` grants access and warns, but holds back isolation, quota and limits.', {
    default: 'Enforce',
  }),
  frozen: Type.Boolean({ description: 'Refuses every change by members. Workloads keep running.', default: false }),
  deletionPolicy: OneOf(['Retain', 'Delete'], {
    description:
      '`Delete` deletes a namespace, with all that is in it, when it leaves the list or the Tenant is deleted.',
    default: 'Retain',
  }),
})
export type TenantSpec = Static<typeof TenantSpec>

const Names = (description: string) => Type.Optional(Type.Array(Type.String(), { description }))
const Amounts = (description: string) => Type.Optional(MapOf(Type.String(), { description }))

export const TenantStatus = Type.Object({
  namespaces: Names('The listed namespaces that belong to the tenant.'),
  retained: Names('Namespaces that are no longer listed. They keep their slice of the budget until they are gone.'),
  budget: Amounts('What all the namespaces together may use.'),
  used: Amounts('What they use now. Unused resources are left out.'),
  summary: Amounts('Use against budget, for `kubectl get`.'),
  maxNamespaces: Type.Optional(Type.Integer({ description: 'How many namespaces owners may have by self-service.' })),
  warnings: Names('What is not as the spec asks, though the tenant works.'),
})
export type TenantStatus = Static<typeof TenantStatus>

export type Tenant = Resource<TenantSpec, TenantStatus>

export function listedNamespaces({ metadata, spec }: Resource<Pick<TenantSpec, 'namespaces'>>): TenantNamespace[] {
  return spec.namespaces ?? [{ name: metadata.name }]
}
