import { DnsName, MapOf, OneOf, type Static, type TSchema, Type } from 'leasehold/sdk'
import { LABEL_KEY } from './label-key.ts'

export const RULE_NAMES = [
  'registries',
  'pullPolicies',
  'priorityClasses',
  'runtimeClasses',
  'userNamespaces',
  'nodeSelector',
  'nodeName',
  'tolerations',
  'devices',
  'requiredLabels',
  'forbiddenLabels',
  'storageClasses',
  'volumeBinding',
  'serviceTypes',
  'externalIPs',
  'ingressClasses',
  'gatewayClasses',
  'hosts',
  'egress',
  'bindings',
  'tokens',
  'workspaceClasses',
  'packages',
  'virtualClusters',
] as const
export type RuleName = (typeof RULE_NAMES)[number]

export function ListOf<T extends TSchema>(item: T, description: string, standard: Static<T>[] = []) {
  return Type.Array(item, { description, default: standard, maxItems: 64 })
}

function Allow(description: string) {
  return Type.Boolean({ description, default: false })
}

function Entry(pattern: string, expected: string) {
  return Type.String({ pattern, expected, maxLength: 317 })
}

const LABEL_VALUE = '([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?'
export const LabelValue = Entry(`^${LABEL_VALUE}$`, 'a label value of at most 63 letters, digits, and inner - _ or .')

const OCTET = '(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])'
export const Cidr = Entry(
  `^(${OCTET}(\\.${OCTET}){3}/(3[0-2]|[12]?[0-9])|[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7}/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))$`,
  'an address range, such as 192.0.2.0/24 or 2001:db8::/32',
)

const ClassName = Entry('^(\\*|[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$', 'the name of a class, or "*"')

export const Rules = Type.Object(
  {
    registries: ListOf(
      Entry(
        '^(\\*|[a-z0-9][-a-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?)$',
        'a registry with an optional path, or "*"',
      ),
      'Where images may come from: a registry, or a path in one. `nginx` counts as `docker.io/library/nginx`.',
      ['*'],
    ),
    pullPolicies: ListOf(OneOf(['Always', 'IfNotPresent', 'Never']), 'Allowed image pull policies.', [
      'Always',
      'IfNotPresent',
    ]),
    priorityClasses: ListOf(ClassName, "PriorityClasses that pods may name, besides the cluster's default."),
    requirePriorityClass: Allow('Every pod must name one of `priorityClasses`.'),
    runtimeClasses: ListOf(ClassName, 'RuntimeClasses that pods may name.'),
    requireRuntimeClass: Allow('Every pod must name one of `runtimeClasses`, as for microVM isolation.'),
    requireUserNamespaces: Allow(
      'Every pod must set `hostUsers: false`, so that root in a container is not root on the node.',
    ),
    nodeSelector: MapOf(LabelValue, {
      description: "Labels that every pod's own `nodeSelector` must include.",
      default: {},
      maxProperties: 16,
    }),
    nodeName: Allow('Pods may set `nodeName`, which bypasses the scheduler and so the taints that it honours.'),
    tolerations: ListOf(
      Entry(`^(\\*|${LABEL_KEY}(=${LABEL_VALUE})?)$`, 'a taint as key or key=value, or "*"'),
      'Taints that pods may tolerate, as `key` or `key=value`, besides those that Kubernetes adds to every pod.',
    ),
    requiredLabels: ListOf(Entry(`^${LABEL_KEY}$`, 'a label key'), 'Label keys that every pod must have.'),
    forbiddenLabels: ListOf(
      Entry('^[A-Za-z0-9][-A-Za-z0-9_./]*\\*?$', 'a label key, or the start of one followed by *'),
      'Label keys that no pod, claim, Service, Ingress, route or namespace may have. A final `*` matches any ending.',
    ),
    storageClasses: ListOf(ClassName, 'StorageClasses that claims may use.', ['*']),
    volumeBinding: Allow(
      "Claims may pick a volume by `volumeName` or `selector`, and pods may mount storage such as NFS directly. Either could be another tenant's.",
    ),
    serviceTypes: ListOf(
      OneOf(['ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName']),
      'Allowed Service types. Node ports and load balancers also need an amount in `quota`.',
      ['ClusterIP'],
    ),
    externalIPs: ListOf(Cidr, "Ranges for a Service's `externalIPs` and `loadBalancerIP`."),
    ingressClasses: ListOf(ClassName, 'IngressClasses that Ingresses may use.', ['*']),
    gatewayClasses: ListOf(ClassName, 'GatewayClasses that Gateways may use.'),
    hosts: ListOf(
      DnsName(),
      'Domains for Ingresses, routes and Gateways. Each tenant gets `<tenant>.<domain>` and the names under it.',
    ),
    bindings: Allow("Members may bind roles to anyone, not only their tenant's ServiceAccounts."),
    tokens: Allow('Members may make ServiceAccount tokens that last long, or that can renew themselves.'),
    workspaceClasses: ListOf(ClassName, 'WorkspaceClasses that Workspaces may use.', ['default']),
    packages: ListOf(
      Entry('^(\\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$', 'the name of a Package, or "*"'),
      'Packages that Addons may install, dependencies included.',
    ),
  },
  { description: 'What members may create. In a list of names, `"*"` allows any.', default: {} },
)
