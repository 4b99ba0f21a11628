import { isLabelKey, LabelValue } from '../../../../hooks/tier/index.ts'
import type { Field } from '../../source/field.ts'
import { carryClasses, carryImages, carryServiceTypes, isEntryOf } from './allow-lists.ts'
import { carryLimits, carryQuotas } from './budget.ts'
import { annotation, type Draft, distinct } from './draft.ts'
import { fits, isEmpty, Ledger } from './ledger.ts'
import { carryMembers } from './members.ts'
import { carryNamespaceMetadata, carryNamespaces, carrySelfService } from './namespaces.ts'
import { carryExternalIps, carryHosts, carryNetworkPolicies } from './network.ts'
import { prefixIn } from './patterns.ts'

/** The other objects in the files that a Tenant draws on. */
export interface Surroundings {
  tenantOwners: readonly Field[]
  /** The names of the Namespaces that carry its label. */
  namespaces: readonly string[]
}

/** What Kubernetes, kubectl and Capsule write for themselves. */
const BOOKKEEPING =
  /^(kubectl\.kubernetes\.io\/|kubernetes\.io\/metadata\.name$|used\.resources\.capsule\.clastix\.io\/|reconcile\.projectcapsule\.dev\/)/

/** A Tier holds for all of a tenant's namespaces and members alike. */
function generalRules(spec: Field, ledger: Ledger): Field[] {
  return spec
    .get('rules')
    .items()
    .filter((rule) => {
      const [selector, audience] = [ledger.take(rule.get('namespaceSelector')), ledger.take(rule.get('audience'))]
      ledger.take(rule.get('enforce').get('action'))
      if (isEmpty(selector) && isEmpty(audience)) return true
      const detail = 'holds only for some namespaces or requesters, and a Tier holds for all'
      for (const part of ['enforce', 'quota']) ledger.lose('looser', rule.get(part), detail)
      ledger.lose('stricter', rule.get('permissions').get('bindings'), detail)
      return false
    })
}

function carryNodeSelector({ spec, ledger, tier }: Draft): void {
  const field = ledger.take(spec.get('nodeSelector'))
  const labels = field.entries().map(([key, value]) => {
    const text = value.optionalText() ?? ''
    if (!isLabelKey(key) || !fits(LabelValue, text)) throw value.error('is not a valid label')
    return [key, text]
  })
  if (labels.length === 0) return
  tier.rules.nodeSelector = Object.fromEntries(labels)
  ledger.remark('stricter', field, 'is required of each pod, but not filled in')
}

function carryForbiddenLabels({ spec, ledger, tenant, tier }: Draft): void {
  const field = spec.get('serviceOptions').get('forbiddenLabels')
  const regex = field.get('deniedRegex')
  // Unanchored, it also forbids keys that only contain the text.
  const prefix = regex.optionalText()?.startsWith('^') ? prefixIn(regex.text()) : undefined
  const candidates = field
    .get('denied')
    .items()
    .map((item) => ({ item, start: item.text(), ending: '' }))
  if (prefix) candidates.push({ item: regex, start: prefix, ending: '*' })
  const ownKeys = Object.keys(tenant.namespaceLabels ?? {})
  const carried = candidates.flatMap(({ item, start, ending }) => {
    const clashes = ownKeys.some((key) => (ending ? key.startsWith(start) : key === start))
    if (clashes || !isEntryOf('forbiddenLabels', start)) return []
    ledger.lose('stricter', item, 'is forbidden on pods, claims, Ingresses and routes too')
    return start + ending
  })
  if (carried.length > 0) tier.rules.forbiddenLabels = distinct(carried)
}

function carryLifecycle(draft: Draft): void {
  const { root, spec, ledger, tenant } = draft
  const cordon = 'capsule.clastix.io/cordon'
  const marks = [annotation(draft, cordon), root.get('metadata').get('labels').get(cordon)].map((m) => ledger.take(m))
  const marked = draft.legacy && marks.some((mark) => /^(true|t|1|enabled)$/i.test(mark.optionalText() ?? ''))
  if (ledger.take(spec.get('cordoned')).flag() || marked) tenant.frozen = true
  const [prevented, protection] = [spec.get('preventDeletion'), annotation(draft, 'capsule.clastix.io/protected')]
  const detail = 'an administrator can delete the Tenant, which keeps its namespaces'
  if (ledger.take(prevented).flag()) ledger.remark('looser', prevented, detail)
  if (ledger.take(protection).present) ledger.remark('looser', protection, detail)
}

function closeAccounts({ root, ledger }: Draft): void {
  for (const key of ['apiVersion', 'kind', 'status']) ledger.take(root.get(key))
  for (const [key, field] of root.get('metadata').entries()) {
    if (key !== 'labels' && key !== 'annotations') ledger.take(field)
    else for (const [name, entry] of field.entries()) if (BOOKKEEPING.test(name)) ledger.take(entry)
  }
  // Opens the two maps, so that each of their entries gets a note of its own.
  for (const key of ['labels', 'annotations']) ledger.take(root.get('metadata').get(key).get(''))
  ledger.close(root)
}

export function convertTenant(root: Field, { tenantOwners, namespaces }: Surroundings): Draft {
  const [spec, ledger] = [root.get('spec'), new Ledger()]
  const draft: Draft = {
    name: root.get('metadata').get('name').text(),
    root,
    spec,
    legacy: root.get('apiVersion').text().endsWith('/v1beta1'),
    rules: generalRules(spec, ledger),
    ledger,
    tenant: {},
    tier: { rules: {}, network: {} },
  }
  carryMembers(draft, tenantOwners)
  carryNamespaces(draft, namespaces)
  const steps = [
    carryNamespaceMetadata,
    carryImages,
    carryClasses,
    carryNodeSelector,
    carryServiceTypes,
    carryExternalIps,
    carryForbiddenLabels,
    carryHosts,
    carryNetworkPolicies,
    carryQuotas,
    carryLimits,
    carryLifecycle,
    carrySelfService,
    closeAccounts,
  ]
  for (const step of steps) step(draft)
  return draft
}
