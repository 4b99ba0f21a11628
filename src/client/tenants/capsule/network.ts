import { isIP } from 'node:net'
import { Tier } from '../../../../hooks/tier/index.ts'
import { Cidr } from '../../../../hooks/tier/rules-schema.ts'
import { DnsLabel, typeOf } from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'
import { isEntryOf } from './allow-lists.ts'
import { annotation, type Draft, distinct } from './draft.ts'
import { fits, isEmpty } from './ledger.ts'
import { domainIn } from './patterns.ts'

const STANDARD_NETWORK = Tier.read({ ...typeOf(Tier), metadata: { name: 'default' } }).spec.network
const NAME = DnsLabel()

function rangeOf(field: Field): string {
  const text = field.text().toLowerCase()
  const range = isIP(text) ? `${text}/${isIP(text) === 4 ? 32 : 128}` : text
  if (!fits(Cidr, range)) throw field.error(`expected ${Cidr.expected}`)
  return range
}

export function carryExternalIps({ spec, ledger, tier }: Draft): void {
  const ranges = ledger.take(spec.get('serviceOptions').get('externalIPs').get('allowed')).items().map(rangeOf)
  if (ranges.length > 0) tier.rules.externalIPs = distinct(ranges)
}

function allowsWildcards(draft: Draft): boolean {
  const allowed = draft.ledger.take(draft.spec.get('ingressOptions').get('allowWildcardHostnames')).flag()
  const denied = draft.ledger.take(annotation(draft, 'capsule.clastix.io/deny-wildcard')).flag()
  return draft.legacy ? denied === false : allowed === true
}

/** A Tier gives each tenant `<tenant>.<domain>`, so only a pattern of that form has a counterpart. */
export function carryHosts(draft: Draft): void {
  const { spec, name, ledger, tier } = draft
  const hostnames = spec.get('ingressOptions').get('allowedHostnames')
  const regex = hostnames.get('allowedRegex')
  const own = domainIn(regex.optionalText() ?? '')
  const domain = own?.startsWith(`${name}.`) ? own.slice(name.length + 1) : ''
  const advice = `a Tier gives each tenant ${name}.<domain>: add the domain to rules.hosts`
  const wildcards = allowsWildcards(draft) ? '' : ', and wildcard hosts under it'
  const collisions = ledger.take(spec.get('ingressOptions').get('hostnameCollisionScope'))
  if (isEntryOf('hosts', domain)) {
    tier.rules.hosts = [domain]
    ledger.lose('looser', regex, `${own} itself is allowed too${wildcards}`)
    if ((collisions.value ?? 'Disabled') !== 'Disabled') {
      ledger.remark('looser', collisions, "tenants cannot collide, but one tenant's own Ingresses can")
    }
  } else ledger.lose('stricter', regex, advice)
  for (const host of hostnames.get('allowed').items()) {
    if (tier.rules.hosts && `.${host.text()}`.endsWith(`.${own}`)) ledger.take(host)
    else ledger.lose('stricter', host, advice)
  }
}

/** The peers of the rules that hold for every pod and port. Only these can be added to a Tier without opening more. */
function openPeers(policy: Field): Field[] {
  if (!isEmpty(policy.get('podSelector'))) return []
  const rules = policy
    .get('ingress')
    .items()
    .filter((rule) => isEmpty(rule.get('ports')))
  return rules.flatMap((rule) => rule.get('from').items()).filter((peer) => isEmpty(peer.get('podSelector')))
}

function soleNamespace(peer: Field): string[] {
  const selector = peer.get('namespaceSelector')
  const [first, ...more] = selector.get('matchLabels').entries()
  const sole =
    first?.[0] === 'kubernetes.io/metadata.name' && more.length === 0 && isEmpty(selector.get('matchExpressions'))
  return sole && fits(NAME, first[1].text()) ? [first[1].text()] : []
}

export function carryNetworkPolicies({ spec, ledger, tier: { network } }: Draft): void {
  const policies = spec.get('networkPolicies').get('items').items()
  const peers = policies.flatMap(openPeers)
  const namespaces = peers.flatMap(soleNamespace)
  const blocks = peers
    .map((peer) => peer.get('ipBlock'))
    .filter((block) => block.present && isEmpty(block.get('except')))
  const destinations = policies.flatMap((each) => each.get('egress').items()).flatMap((rule) => rule.get('to').items())
  const denied = destinations.flatMap((peer) => peer.get('ipBlock').get('except').items()).map(rangeOf)
  if (namespaces.length > 0) network.ingressNamespaces = distinct(namespaces)
  if (blocks.length > 0) network.ingressCidrs = distinct(blocks.map((block) => rangeOf(block.get('cidr'))))
  if (denied.length > 0) network.deniedEgressCidrs = distinct([...STANDARD_NETWORK.deniedEgressCidrs, ...denied])
  for (const policy of policies) {
    const detail =
      "only plain sources and excepted egress ranges are carried; the Tier's policy also admits the whole tenant and all other egress"
    ledger.remark('looser', ledger.take(policy), detail)
  }
}
