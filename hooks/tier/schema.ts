import { DnsLabel, keyedBy, OneOf, type Static, Type } from 'leasehold/sdk'
import { QuantityMap } from './quota-schema.ts'
import { Cidr, ListOf, RULE_NAMES, Rules } from './rules-schema.ts'

export const BUILT_IN_ROLES = ['owner', 'developer', 'viewer']
export const MOST_NAMESPACES = 256

const Limits = Type.Object(
  {
    default: QuantityMap('Limits for a container that sets none.', { default: { memory: '512Mi' } }),
    defaultRequest: QuantityMap('Requests for a container that sets none.', {
      default: { cpu: '100m', memory: '128Mi', 'ephemeral-storage': '64Mi' },
    }),
    min: Type.Optional(QuantityMap('The least that a container may request.')),
    max: Type.Optional(QuantityMap('The highest limit that a container may have.')),
  },
  { description: "Each namespace's LimitRange.", default: {} },
)

const Network = Type.Object(
  {
    isolated: Type.Boolean({
      description: "Pods accept connections only from their own tenant's namespaces and the sources below.",
      default: true,
    }),
    ingressNamespaces: ListOf(
      DnsLabel(),
      'Other namespaces that may connect, such as those of ingress and monitoring.',
    ),
    ingressCidrs: ListOf(Cidr, 'Address ranges that may connect, such as those of load balancers.'),
    deniedEgressCidrs: ListOf(
      Cidr,
      "Address ranges outside the cluster that pods may not reach. The default is the clouds' metadata services.",
      ['169.254.169.254/32', 'fd00:ec2::254/128'],
    ),
  },
  { description: "Each namespace's NetworkPolicy. It needs a network plugin that enforces policies.", default: {} },
)

const NamedRole = Type.Object({
  name: DnsLabel({ description: 'What members write as their `role`.', maxLength: 32 }),
  clusterRole: Type.String({
    description: 'The ClusterRole to bind. Metacontroller needs the `bind` right on it.',
    minLength: 1,
    maxLength: 253,
  }),
})

export const TierSpec = Type.Object({
  podSecurity: OneOf(['restricted', 'baseline', 'privileged'], {
    description: 'The Pod Security level of each namespace.',
    default: 'restricted',
  }),
  quota: Type.Optional(
    QuantityMap(
      "Each tenant's budget, laid over the built-in one. A device that is not named here cannot be requested.",
    ),
  ),
  runningWorkspaces: Type.Optional(
    Type.Integer({
      description: 'How many workspaces may run at once in each namespace. Default: as many as the budget allows.',
      minimum: 0,
      maximum: 1_000_000,
    }),
  ),
  virtualClusters: Type.Optional(
    Type.Integer({
      description: 'How many VirtualClusters each tenant may have, as part of its budget. Default: none.',
      minimum: 0,
      maximum: 1_000_000,
    }),
  ),
  limits: Limits,
  network: Network,
  rules: Rules,
  warn: ListOf(OneOf([...RULE_NAMES, 'podSecurity']), 'Rules that warn instead of refusing, to try them out.'),
  roles: Type.Array(NamedRole, {
    description: `Roles that members may have besides ${BUILT_IN_ROLES.join(', ')}.`,
    default: [],
    maxItems: 16,
    ...keyedBy('name'),
  }),
  selfService: Type.Optional(
    Type.Object(
      {
        maxNamespaces: Type.Integer({
          description: 'How many namespaces a tenant may have, counting those that it no longer lists.',
          minimum: 1,
          maximum: MOST_NAMESPACES,
          default: 5,
        }),
      },
      { description: "When present, owners may edit their own Tenant's namespaces and members." },
    ),
  ),
  personal: Type.Optional(
    Type.Object(
      {
        groups: Type.Array(Type.String({ minLength: 1, maxLength: 253 }), {
          description: 'Groups, as the API server names them.',
          minItems: 1,
          maxItems: 64,
        }),
      },
      { description: 'When present, each member of these groups may create one Tenant of their own in this Tier.' },
    ),
  ),
})
export type TierSpec = Static<typeof TierSpec>
