import { listedNamespaces } from '../../../../hooks/tenant/index.ts'
import { BASE_BUDGET, type Quantities, quotaResources, Tier } from '../../../../hooks/tier/index.ts'
import {
  canonicalQuantity,
  compareQuantities,
  isQuantity,
  type QuantityInput,
  Stall,
  sumQuantities,
  typeOf,
} from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'
import type { Draft } from './draft.ts'
import { isEmpty } from './ledger.ts'

const COUNT_ANNOTATION = /^quota\.resources\.capsule\.clastix\.io\/([^_]+)_/
const STANDARD_LIMITS = Tier.read({ ...typeOf(Tier), metadata: { name: 'default' } }).spec.limits

const least = (a: QuantityInput | undefined, b: string) => (a !== undefined && compareQuantities(a, b) < 0 ? a : b)
const most = (a: QuantityInput | undefined, b: string) => (a !== undefined && compareQuantities(a, b) > 0 ? a : b)

function quantityOf(field: Field): string {
  // YAML has already read forms such as 1_000 and 0x10, as it would for kubectl.
  const text = typeof field.value === 'number' ? String(field.value) : field.text().trim()
  if (!isQuantity(text)) throw field.error('expected a quantity, such as 2, 500m or 4Gi')
  return canonicalQuantity(text)
}

/** Every quota that names a resource must admit a request, so the lowest amount is what counts. */
function limit(quota: Quantities, resource: string, field: Field, { ledger }: Draft): void {
  const amount = quantityOf(ledger.take(field))
  try {
    for (const name in quotaResources({ [resource]: amount }, [])) quota[name] = least(quota[name], amount)
  } catch (error) {
    if (!(error instanceof Stall)) throw error
    ledger.remark('looser', field, error.detail)
  }
}

function quotaOf(items: Field[], draft: Draft): Quantities {
  const quota: Quantities = {}
  for (const item of items) {
    draft.ledger.take(item.get('name'))
    if (isEmpty(item.get('scopes')) && isEmpty(item.get('scopeSelector'))) {
      for (const [resource, field] of item.get('hard').entries()) limit(quota, resource, field, draft)
    } else draft.ledger.lose('looser', item, 'a budget has no scopes; keep this as a ResourceQuota of your own')
  }
  return quota
}

/** A quota for each namespace becomes a slice for each, and a budget that covers them. */
function slice(each: Quantities, budget: Quantities, draft: Draft): void {
  const entries = listedNamespaces({ ...typeOf(Tier), metadata: { name: draft.name }, spec: draft.tenant })
  const [slices, totals]: [Quantities, Quantities] = [{}, {}]
  for (const [resource, amount] of Object.entries(each)) {
    const sum = sumQuantities(Array(Math.max(1, entries.length)).fill(amount))
    // Under a lower budget, equal shares are smaller than these slices.
    if (least(budget[resource], sum) !== sum) continue
    slices[resource] = amount
    totals[resource] = sum
  }
  draft.selfServiceBar ??= "owners could move one namespace's quota to another"
  if (Object.keys(slices).length === 0) return
  draft.tenant.quota = totals
  draft.tenant.namespaces = entries.map((entry) => ({ ...entry, quota: slices }))
}

export function carryQuotas(draft: Draft): void {
  const { spec, root, ledger } = draft
  const scope = ledger.take(spec.get('resourceQuotas').get('scope'))
  const perNamespace = scope.optionalText() === 'Namespace'
  if (!perNamespace && (scope.optionalText() ?? 'Tenant') !== 'Tenant')
    throw scope.error('expected Tenant or Namespace')
  const items = spec.get('resourceQuotas').get('items').items()
  const ofRules = draft.rules.flatMap((rule) => rule.get('quota').items())
  const budget = quotaOf(perNamespace ? ofRules : [...items, ...ofRules], draft)
  for (const [key, field] of root.get('metadata').get('annotations').entries()) {
    const counted = COUNT_ANNOTATION.exec(key)?.[1]
    if (counted) limit(budget, `count/${counted}`, field, draft)
  }
  if (perNamespace && items.length > 0) slice(quotaOf(items, draft), budget, draft)
  if (Object.keys(budget).length > 0) draft.tier.quota = budget
  for (const [type, resource] of [
    ['NodePort', 'services.nodeports'],
    ['LoadBalancer', 'services.loadbalancers'],
  ] as const) {
    if (!draft.tier.rules.serviceTypes?.includes(type) || resource in { ...budget, ...draft.tenant.quota }) continue
    const detail = `${type} Services also need ${resource} in the Tier's quota, where it is ${BASE_BUDGET[resource]}`
    ledger.remark('stricter', spec.get('serviceOptions').get('allowedServices'), detail)
  }
}

const BOUNDS = ['min', 'max', 'default', 'defaultRequest'] as const
type Limits = Record<(typeof BOUNDS)[number], Quantities>

/** The budget refuses a container that has no requests or no memory limit, so ours stand in where Capsule had none. */
function withStandards({ min, max, ...given }: Limits): Partial<Limits> {
  const limits = { ...given, ...(!isEmpty({ value: min }) && { min }), ...(!isEmpty({ value: max }) && { max }) }
  for (const [resource, amount] of Object.entries(STANDARD_LIMITS.defaultRequest)) {
    if (!(resource in { ...min, ...max, ...given.default })) limits.defaultRequest[resource] ??= amount
  }
  for (const [resource, amount] of Object.entries(STANDARD_LIMITS.default)) {
    if (!(resource in max))
      limits.default[resource] ??= most(given.defaultRequest[resource] ?? min[resource], String(amount))
  }
  return limits
}

export function carryLimits({ spec, ledger, tier }: Draft): void {
  const ranges = spec
    .get('limitRanges')
    .get('items')
    .items()
    .flatMap((item) => item.get('limits').items())
  const limits: Limits = { min: {}, max: {}, default: {}, defaultRequest: {} }
  for (const range of ranges) {
    if (ledger.take(range.get('type')).text() !== 'Container') {
      ledger.lose('looser', range, 'a Tier limits only containers; keep this as a LimitRange of your own')
      continue
    }
    for (const bound of BOUNDS) {
      for (const [resource, field] of ledger.take(range.get(bound)).entries()) {
        limits[bound][resource] = (bound === 'min' ? most : least)(limits[bound][resource], quantityOf(field))
      }
    }
  }
  if (!isEmpty({ value: limits })) tier.limits = withStandards(limits)
}
