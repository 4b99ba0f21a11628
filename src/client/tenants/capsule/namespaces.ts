import { RESERVED_KEY_PATTERN } from '../../../../hooks/tenant/index.ts'
import { isLabelKey, LabelValue, MOST_NAMESPACES, Tier } from '../../../../hooks/tier/index.ts'
import type { TSchema } from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'
import { annotation, type Draft, distinct, type TierDraft } from './draft.ts'
import { fits, isEmpty } from './ledger.ts'

const POD_SECURITY = 'pod-security.kubernetes.io/enforce'
const RESERVED_KEY = new RegExp(RESERVED_KEY_PATTERN)
const STANDARD_NAMESPACES = 5

export function carryNamespaces({ root, name, ledger, tenant }: Draft, labelled: readonly string[]): void {
  const status = root.get('status')
  const spaces = status
    .get('spaces')
    .items()
    .map((space) => space.get('name'))
  const names = distinct([...[...status.get('namespaces').items(), ...spaces].map((each) => each.text()), ...labelled])
  if (names.length > 0 || status.get('size').value === 0) tenant.namespaces = names.map((each) => ({ name: each }))
  else {
    const detail = `the files name none of its namespaces, so it gets one, ${name}; export it from the cluster to have them listed`
    ledger.remark('dropped', root.get('metadata').get('name'), detail)
  }
}

function carryPodSecurity({ ledger, tier }: Draft, field: Field): void {
  const level = ledger.take(field).text()
  if (!fits(Tier.definition.spec.properties.podSecurity as TSchema, level)) {
    throw field.error('expected restricted, baseline or privileged')
  }
  // Of two levels the stricter holds.
  const strictness = ['privileged', 'baseline', 'restricted']
  if (strictness.indexOf(level) > strictness.indexOf(tier.podSecurity ?? '')) {
    tier.podSecurity = level as TierDraft['podSecurity']
  }
}

function carryEntry(draft: Draft, target: 'namespaceLabels' | 'namespaceAnnotations', key: string, field: Field): void {
  const isLabel = target === 'namespaceLabels'
  const value = (field.optionalText() ?? '').replace(/\{\{\s*tenant\.name\s*\}\}/g, () => draft.name)
  if (isLabel && key === POD_SECURITY) carryPodSecurity(draft, field)
  else if (RESERVED_KEY.test(key) || !isLabelKey(key))
    draft.ledger.lose('dropped', field, 'is not a key that a Tenant may set')
  else if (value.includes('{{') || (isLabel && !fits(LabelValue, value))) {
    draft.ledger.lose('dropped', field, "is a template or no valid value; set it on each of the Tenant's namespaces")
  } else {
    draft.ledger.take(field)
    draft.tenant[target] = { ...draft.tenant[target], [key]: value }
  }
}

const TARGETS = [
  ['labels', 'namespaceLabels'],
  ['annotations', 'namespaceAnnotations'],
] as const

/** Of a rule's metadata for namespaces, the values that Capsule writes itself. */
function carryManaged(draft: Draft, rule: Field): void {
  if (
    rule
      .get('kinds')
      .items()
      .map((kind) => kind.text())
      .join() !== 'Namespace'
  )
    return
  for (const key of ['kinds', 'apiGroups']) draft.ledger.take(rule.get(key))
  for (const [part, target] of TARGETS) {
    const managed = rule
      .get(part)
      .entries()
      .filter(([, field]) => field.get('managed').present)
    for (const [key, field] of managed) carryEntry(draft, target, key, field.get('managed'))
  }
}

export function carryNamespaceMetadata(draft: Draft): void {
  const { spec, ledger } = draft
  const options = spec.get('namespaceOptions')
  const everywhere = options
    .get('additionalMetadataList')
    .items()
    .filter((each) => isEmpty(each.get('namespaceSelector')))
  for (const [part, target] of TARGETS) {
    const entries = [options.get('additionalMetadata'), ...everywhere].flatMap((each) => each.get(part).entries())
    for (const [key, field] of entries) carryEntry(draft, target, key, field)
  }
  for (const rule of draft.rules.flatMap((each) => each.get('enforce').get('metadata').items()))
    carryManaged(draft, rule)
  // Members can write no label or annotation of a namespace, so these hold by themselves.
  for (const part of ['Labels', 'Annotations']) {
    ledger.take(options.get(`forbidden${part}`))
    for (const ending of ['', '-regexp']) {
      ledger.take(annotation(draft, `capsule.clastix.io/forbidden-namespace-${part.toLowerCase()}${ending}`))
    }
  }
  const exclusive = ledger.take(options.get('managedMetadataOnly'))
  if (exclusive.flag()) ledger.remark('dropped', exclusive, "other people's labels and annotations are left alone")
}

/** Capsule's owners create namespaces themselves. */
export function carrySelfService({ spec, ledger, tenant, tier, selfServiceBar }: Draft): void {
  const quota = ledger.take(spec.get('namespaceOptions').get('quota'))
  if (quota.present && !/^[1-9]\d*$/.test(quota.text())) throw quota.error('expected a whole number, at least 1')
  const prefix = ledger.take(spec.get('forceTenantPrefix'))
  if (selfServiceBar) {
    const at = quota.present ? quota : spec.get('owners')
    ledger.remark('stricter', at, `only administrators add namespaces: with self-service, ${selfServiceBar}`)
    return
  }
  if (prefix.flag() === false) ledger.remark('stricter', prefix, "a new namespace's name must start with the tenant's")
  const wanted = quota.present ? Number(quota.text()) : Math.max(STANDARD_NAMESPACES, tenant.namespaces?.length ?? 0)
  if (wanted > MOST_NAMESPACES) ledger.remark('stricter', quota, `a tenant has at most ${MOST_NAMESPACES} namespaces`)
  tier.selfService = { maxNamespaces: Math.min(wanted, MOST_NAMESPACES) }
}
