import { OneOf, type Resource, type Static, Type } from 'leasehold/sdk'

const Limit = (description: string, options: object = {}) => Type.Integer({ description, minimum: 0, ...options })
const Percent = (what: string) =>
  Type.Optional(Limit(`How much of the nodes' allocatable ${what} tenants may request before it is full.`))
const Amount = (description: string) => Type.Optional(Type.Number({ description }))
const Count = (description: string) => Type.Optional(Type.Integer({ description }))

export const MemberClusterSpec = Type.Object({
  priority: Type.Integer({
    description: 'A member gets tenants only when none of a higher priority fits.',
    default: 0,
  }),
  limits: Type.Object(
    {
      tenants: Limit('How many FleetTenants it may have.', { default: 5000, maximum: 1_000_000 }),
      namespaces: Type.Optional(Limit("How many namespaces, anyone's, make it full.")),
      cpuPercent: Percent('CPU'),
      memoryPercent: Percent('memory'),
    },
    { description: 'It gets no new tenant once any of these is reached. None is evicted.', default: {} },
  ),
  reserve: Type.Optional(
    Type.Object(
      {
        percent: Limit('How much of each limit is held back.', { maximum: 100 }),
        priority: Type.Integer({ description: 'The lowest FleetTenant priority that may use it.', default: 1 }),
      },
      { description: 'Room that is held back for important tenants.' },
    ),
  ),
  cordoned: Type.Boolean({ description: 'It keeps its tenants, and is chosen for no new one.', default: false }),
  gatewayUrl: Type.Optional(
    Type.String({
      description: "Its gateway's home page, to which the hub's gateway sends people.",
      pattern: '^https://[a-z0-9]([-a-z0-9.]*[a-z0-9])?(:[0-9]{1,5})?/?$',
      maxLength: 300,
      expected: 'an https URL in lower case with no path, such as https://home.east.example.com',
    }),
  ),
})
export type MemberClusterSpec = Static<typeof MemberClusterSpec>

export const MemberClusterStatus = Type.Object({
  health: OneOf(['Healthy', 'NotJoined', 'Unreachable', 'Unavailable'], { description: 'As OCM sees it.' }),
  taints: Type.Optional(Type.Array(Type.String(), { description: "OCM's taints that keep new tenants away." })),
  usage: Type.Object(
    {
      tenants: Count('FleetTenants. It may be off by a twentieth of itself or of the room left, whichever is less.'),
      namespaces: Count('Namespaces, as the member last reported.'),
      cpuPercent: Count("Tenants' CPU requests, against what the nodes can allocate."),
      memoryPercent: Count("Tenants' memory requests, against what the nodes can allocate."),
    },
    { description: 'What counts against `spec.limits`.' },
  ),
  allocatable: Type.Optional(
    Type.Object(
      { cpu: Amount('Cores.'), memory: Amount('Bytes.') },
      { description: 'What the nodes can allocate, and so what the percentages are of.' },
    ),
  ),
})
export type MemberClusterStatus = Static<typeof MemberClusterStatus>
export type Usage = MemberClusterStatus['usage']

export type MemberCluster = Resource<MemberClusterSpec, MemberClusterStatus>
