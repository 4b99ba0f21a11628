import { Rules } from '../../../../hooks/tier/rules-schema.ts'
import type { TSchema } from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'
import { type Draft, distinct } from './draft.ts'
import { fits, isEmpty } from './ledger.ts'
import { matchesAnything, namesIn, prefixIn } from './patterns.ts'

export type ListRule = {
  [Name in keyof typeof Rules.properties]: (typeof Rules.properties)[Name] extends { items: TSchema } ? Name : never
}[keyof typeof Rules.properties]

/** To Capsule a "*" is only a character. In our lists it would allow everything. */
export function isEntryOf(rule: ListRule, entry: string): boolean {
  return !entry.includes('*') && fits(Rules.properties[rule].items, entry)
}

/** What an `allowed` list and its `allowedRegex` let through, as far as names can say it. */
function allowedBy(field: Field, { ledger }: Draft, isValid: (entry: string) => boolean): string[] {
  const names = field
    .get('allowed')
    .items()
    .flatMap((item) => {
      if (isValid(ledger.take(item).text())) return item.text()
      ledger.remark('dropped', item, 'can match nothing')
      return []
    })
  const regex = ledger.take(field.get('allowedRegex'))
  if (isEmpty(regex)) return names
  if (matchesAnything(regex.text())) return ['*']
  const spelled = namesIn(regex.text())?.filter(isValid) ?? []
  if (spelled.length === 0) ledger.remark('stricter', regex, 'a Tier lists names: add those that this matches')
  return [...names, ...spelled]
}

const CLASSES = [
  { rule: 'storageClasses', path: ['storageClasses'], status: 'storage' },
  { rule: 'priorityClasses', path: ['priorityClasses'], status: 'priority', require: 'requirePriorityClass' },
  { rule: 'runtimeClasses', path: ['runtimeClasses'], status: 'runtime', require: 'requireRuntimeClass' },
  { rule: 'ingressClasses', path: ['ingressOptions', 'allowedClasses'], status: 'ingress' },
  { rule: 'gatewayClasses', path: ['gatewayOptions', 'allowedClasses'], status: 'gateway' },
] as const

/** An export from a cluster has the names that a selector matched at the time. */
function selectedBy(field: Field, status: string, { root, ledger }: Draft): string[] {
  const selectors = [field.get('matchLabels'), field.get('matchExpressions')]
  const resolved = selectors.every(isEmpty) ? [] : root.get('status').get('classes').get(status).items()
  const advice = resolved.length > 0 ? 'it has those that this selected at the export' : 'add those that this selects'
  for (const selector of selectors) ledger.lose('stricter', selector, `a Tier lists names: ${advice}`)
  return resolved.map((each) => each.text())
}

export function carryClasses(draft: Draft): void {
  const { ledger, tier } = draft
  for (const { rule, path, status, ...switches } of CLASSES) {
    const field = (path as readonly string[]).reduce((parent, key) => parent.get(key), draft.spec)
    if (!field.present) continue
    const isValid = (entry: string) => isEntryOf(rule, entry)
    const names = [...allowedBy(field, draft, isValid), ...selectedBy(field, status, draft).filter(isValid)]
    const standard = field.get('default')
    if (!isEmpty(standard) && isValid(standard.text())) {
      names.push(standard.text())
      // Otherwise a pod that Capsule put in a sandbox would now run without one.
      if ('require' in switches) tier.rules[switches.require] = true
      ledger.lose('stricter', standard, 'is allowed, but not filled in: objects must name their class')
    }
    tier.rules[rule] = names.includes('*') ? ['*'] : distinct(names)
  }
}

/** The entries of `spec.rules` that allow, and nothing else, for one list. Capsule refuses what none of them matches. */
function allowing(draft: Draft, listOf: (enforce: Field) => Field): Field[] {
  const enforced = draft.rules.map((rule) => rule.get('enforce'))
  return enforced.filter((each) => each.get('action').value === 'allow').flatMap((each) => listOf(each).items())
}

const REGISTRY_HOST = /^(localhost|[^/]*[.:][^/]*)(\/|$)/

function registryPaths(matcher: Field, { ledger }: Draft): string[] {
  const prefix = matcher.get('negate').flag() ? undefined : prefixIn(matcher.get('exp').optionalText() ?? '')
  const usable = prefix?.endsWith('/') && REGISTRY_HOST.test(prefix) && isEntryOf('registries', prefix)
  const advice = 'a Tier lists registries and paths in them: add those that this matches'
  ledger.take(matcher.get('negate'))
  ledger.lose('stricter', matcher.get('exact'), advice)
  if (usable) ledger.take(matcher.get('exp'))
  else ledger.lose('stricter', matcher.get('exp'), advice)
  return usable && prefix ? [prefix.slice(0, -1)] : []
}

export function carryImages(draft: Draft): void {
  const { spec, ledger, tier } = draft
  const field = spec.get('containerRegistries')
  // Capsule compares these with an image's host alone.
  const isHost = (entry: string) => !entry.includes('/') && REGISTRY_HOST.test(entry) && isEntryOf('registries', entry)
  const hosts = field.present ? allowedBy(field, draft, isHost) : undefined
  const matchers = allowing(draft, (enforce) => enforce.get('workloads').get('registries'))
  const inHosts = (path: string) => !hosts || hosts.includes('*') || hosts.includes(path.split('/')[0] as string)
  const open = matchers.some((m) => !m.get('negate').flag() && matchesAnything(m.get('exp').optionalText() ?? ''))
  if (open) for (const matcher of matchers) for (const key of ['exp', 'exact', 'negate']) ledger.take(matcher.get(key))
  const registries =
    matchers.length > 0 && !open ? matchers.flatMap((m) => registryPaths(m, draft)).filter(inHosts) : hosts
  if (registries) tier.rules.registries = distinct(registries)

  const policies = ledger
    .take(spec.get('imagePullPolicies'))
    .items()
    .map((policy) => {
      if (!isEntryOf('pullPolicies', policy.text())) throw policy.error('expected Always, IfNotPresent or Never')
      return policy.text() as 'Always'
    })
  if (policies.length > 0) tier.rules.pullPolicies = distinct(policies)
}

const SERVICE_SWITCHES = { NodePort: 'nodePort', LoadBalancer: 'loadBalancer', ExternalName: 'externalName' } as const
type ServiceType = keyof typeof SERVICE_SWITCHES | 'ClusterIP'

export function carryServiceTypes(draft: Draft): void {
  const { spec, ledger, tier } = draft
  const switches = spec.get('serviceOptions').get('allowedServices')
  const typesOf = (enforce: Field) => enforce.get('services').get('types')
  const named = (fields: Field[]) => fields.map((type) => ledger.take(type).text())
  const allowed = named(allowing(draft, typesOf))
  const denying = draft.rules
    .map((rule) => rule.get('enforce'))
    .filter((e) => (e.get('action').value ?? 'deny') === 'deny')
  const denied = named(denying.flatMap((enforce) => typesOf(enforce).items()))
  if (!switches.present && allowed.length + denied.length === 0) return
  const switchedOn = Object.entries(SERVICE_SWITCHES).filter(([, key]) => ledger.take(switches.get(key)).flag() ?? true)
  const types = ['ClusterIP', ...switchedOn.map(([type]) => type)] as ServiceType[]
  tier.rules.serviceTypes = types.filter(
    (type) => (allowed.length === 0 || allowed.includes(type)) && !denied.includes(type),
  )
}
