import { celRules, DnsLabel, MapOf, OneOf, type Static, Type } from 'leasehold/sdk'
import { LabelValue } from '../tier/index.ts'

const Requirement = Type.Object(
  {
    key: Type.String({ description: "A label's key.", minLength: 1, maxLength: 317 }),
    operator: OneOf(['In', 'NotIn', 'Exists', 'DoesNotExist'], { description: 'How the label is judged.' }),
    values: Type.Optional(Type.Array(LabelValue, { description: 'For `In` and `NotIn`.', minItems: 1, maxItems: 64 })),
  },
  celRules({
    rule: "(self.operator in ['In', 'NotIn']) == has(self.values)",
    message: 'In and NotIn need values, and other operators take none',
  }),
)

/** Where a tenant may go. A FleetTenant and its TenantPlacement both have these fields. */
export const Constraints = Type.Object({
  priority: Type.Integer({
    description: "A higher one may use a member's `reserve`, and is the last that `rebalance` proposes to move.",
    default: 0,
  }),
  clusterSelector: Type.Optional(
    Type.Object(
      {
        matchLabels: Type.Optional(MapOf(LabelValue, { description: 'Labels that it must have.', maxProperties: 32 })),
        matchExpressions: Type.Optional(Type.Array(Requirement, { description: 'All must hold.', maxItems: 32 })),
      },
      {
        description:
          "Which MemberClusters it may be placed on, by their labels. A change moves no tenant that's placed.",
      },
    ),
  ),
  cluster: Type.Optional(
    DnsLabel({ description: 'The MemberCluster to be on. Changing it moves the tenant, but none of its data.' }),
  ),
})
export type Constraints = Static<typeof Constraints>

export function selects({ clusterSelector }: Constraints, labels: Record<string, string> = {}): boolean {
  const { matchLabels = {}, matchExpressions = [] } = clusterSelector ?? {}
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const found = Object.hasOwn(labels, key) && (values?.includes(labels[key] as string) ?? true)
      return found === (operator === 'In' || operator === 'Exists')
    })
  )
}
