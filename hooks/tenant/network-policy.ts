import type { NetworkPolicyPeer } from 'kubernetes-types/networking/v1.js'
import { build, NetworkPolicy } from 'leasehold/sdk'
import type { TierSpec } from '../tier/index.ts'
import { DOOR_PORT } from '../workspace/index.ts'
import { GUARD_NAME, TENANT_LABEL } from './labels.ts'

type Network = TierSpec['network']

/** The gateway may reach the one port of a workspace that asks for its pass. */
const FROM_GATEWAY = {
  from: [
    {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'leasehold-system' } },
      podSelector: { matchLabels: { 'app.kubernetes.io/name': 'leasehold-gateway' } },
    },
  ],
  ports: [{ protocol: 'TCP', port: DOOR_PORT }],
}

function sources(tenant: string, { ingressNamespaces, ingressCidrs }: Network): NetworkPolicyPeer[] {
  return [
    { namespaceSelector: { matchLabels: { [TENANT_LABEL]: tenant } } },
    ...ingressNamespaces.map((name) => ({
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
    })),
    ...ingressCidrs.map((cidr) => ({ ipBlock: { cidr } })),
  ]
}

/** Every pod, since each namespace's own ingress rules decide on those, and every address that is not denied. */
function destinations(denied: readonly string[]): NetworkPolicyPeer[] {
  const peers: NetworkPolicyPeer[] = [{ namespaceSelector: {} }]
  for (const cidr of ['0.0.0.0/0', '::/0']) {
    const except = denied.filter((range) => range.includes(':') === cidr.includes(':'))
    if (!except.some((range) => range.endsWith('/0')))
      peers.push({ ipBlock: except.length > 0 ? { cidr, except } : { cidr } })
  }
  return peers
}

/** Policies add up, so a rule that allowed everything would undo a namespace's own. What is not restricted is left out. */
export function networkPolicy(namespace: string, tenant: string, network: Network): NetworkPolicy | undefined {
  const policyTypes: string[] = []
  const spec: NetworkPolicy['spec'] = { podSelector: {}, policyTypes }
  if (network.isolated) {
    policyTypes.push('Ingress')
    spec.ingress = [{ from: sources(tenant, network) }, FROM_GATEWAY]
  }
  if (network.deniedEgressCidrs.length > 0) {
    policyTypes.push('Egress')
    spec.egress = [{ to: destinations(network.deniedEgressCidrs) }]
  }
  return policyTypes.length > 0 ? build(NetworkPolicy, { metadata: { name: GUARD_NAME, namespace }, spec }) : undefined
}
