import { BlockList, isIPv6 } from 'node:net'
import { render } from 'leasehold/sdk'
import t from 'tap'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { find, NOW } from '../support/requests.ts'
import { tenant, tier } from '../support/tenants.ts'

// The test clusters enforce no NetworkPolicy, so this reads the policies as their specification does. Nothing is sent.

function within(cidr: string, address: string): boolean {
  const [network = '', bits] = cidr.split('/')
  if (isIPv6(network) !== isIPv6(address)) return false
  const family = isIPv6(network) ? 'ipv6' : 'ipv4'
  const list = new BlockList()
  list.addSubnet(network, Number(bits), family)
  return list.check(address, family)
}

function world(network: object) {
  const related = [tier('default', { network })]
  const objects = [tenant('a', { namespaces: [{ name: 'a' }, { name: 'a-2' }] }), tenant('b')].flatMap(
    (parent) => render(tenantHook, parent, { now: NOW, related }).children,
  )
  const isAddress = (end: string) => /[.:]/.test(end)
  const selects = ({ namespaceSelector, ipBlock }, end: string) => {
    if (isAddress(end))
      return ipBlock && within(ipBlock.cidr, end) && !ipBlock.except?.some((cidr) => within(cidr, end))
    const labels = { ...find(objects, 'Namespace', end)?.metadata.labels, 'kubernetes.io/metadata.name': end }
    return (
      namespaceSelector &&
      Object.entries(namespaceSelector.matchLabels ?? {}).every(([key, value]) => labels[key] === value)
    )
  }
  const lets = (end: string, type: string, field: string, other: string) => {
    const spec = find(objects, 'NetworkPolicy', end)?.spec
    if (!spec?.policyTypes.includes(type) || Object.keys(spec.podSelector).length > 0) return true
    return (spec[type.toLowerCase()] ?? []).some(
      (rule) => !rule[field]?.length || rule[field].some((peer) => selects(peer, other)),
    )
  }
  return (from: string, to: string) => lets(from, 'Egress', 'to', to) && lets(to, 'Ingress', 'from', from)
}

const CASES: [string, object, Record<string, boolean>][] = [
  [
    'by default',
    {},
    {
      'a > a': true,
      'a > a-2': true,
      'a > b': false,
      'b > a': false,
      'monitoring > a': false,
      '192.0.2.1 > a': false,
      'a > kube-system': true,
      'a > 192.0.2.1': true,
      'a > 2001:db8::1': true,
      'a > 169.254.169.254': false,
      'a > fd00:ec2::254': false,
    },
  ],
  [
    'with listed sources',
    { ingressNamespaces: ['monitoring'], ingressCidrs: ['192.0.2.0/24'] },
    { 'monitoring > a': true, 'other > a': false, '192.0.2.1 > a': true, '198.51.100.1 > a': false, 'b > a': false },
  ],
  [
    'with no way out',
    { deniedEgressCidrs: ['0.0.0.0/0', '::/0'] },
    { 'a > 192.0.2.1': false, 'a > 2001:db8::1': false, 'a > kube-system': true },
  ],
  ['unisolated', { isolated: false }, { 'b > a': true, '192.0.2.1 > a': true, 'a > 169.254.169.254': false }],
]

for (const [name, network, expected] of CASES) {
  t.test(`who reaches whom ${name}`, async (t) => {
    const reaches = world(network)
    const actual = Object.keys(expected).map((pair) => [pair, reaches(...(pair.split(' > ') as [string, string]))])
    t.strictSame(Object.fromEntries(actual), expected)
  })
}

t.test("what a Tier does not restrict is left to the namespace's own policies", async (t) => {
  const policy = (network: object) =>
    find(
      render(tenantHook, tenant('a'), { now: NOW, related: [tier('default', { network })] }).children,
      'NetworkPolicy',
    )
  t.same(policy({ isolated: false }).spec.policyTypes, ['Egress'])
  t.same(policy({ deniedEgressCidrs: [] }).spec.policyTypes, ['Ingress'])
  t.equal(policy({ isolated: false, deniedEgressCidrs: [] }), undefined)
})

t.test("the gateway's pods reach one port, and no other source is added", async (t) => {
  const { children } = render(tenantHook, tenant('a'), { now: NOW, related: [tier('default', {})] })
  t.strictSame(find(children, 'NetworkPolicy').spec.ingress.slice(1), [
    {
      from: [
        {
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'leasehold-system' } },
          podSelector: { matchLabels: { 'app.kubernetes.io/name': 'leasehold-gateway' } },
        },
      ],
      ports: [{ protocol: 'TCP', port: 13339 }],
    },
  ])
})
