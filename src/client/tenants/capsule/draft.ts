import type { TenantSpec } from '../../../../hooks/tenant/index.ts'
import type { TierSpec } from '../../../../hooks/tier/index.ts'
import type { Field } from '../../source/field.ts'
import type { Ledger } from './ledger.ts'

export type TierDraft = Partial<Omit<TierSpec, 'rules' | 'network' | 'limits'>> & {
  rules: Partial<TierSpec['rules']>
  network: Partial<TierSpec['network']>
  limits?: Partial<TierSpec['limits']>
}

/** One Capsule Tenant on its way to becoming a Tenant and a Tier. */
export interface Draft {
  name: string
  root: Field
  spec: Field
  /** Whether the source is v1beta1, which keeps some settings in annotations. */
  legacy: boolean
  /** The entries of `spec.rules` that hold for every namespace and every requester. */
  rules: Field[]
  ledger: Ledger
  tenant: Partial<TenantSpec>
  tier: TierDraft
  /** Why owners cannot be given self-service without gaining something that Capsule denied them. */
  selfServiceBar?: string
}

export function annotation({ root }: Draft, key: string): Field {
  return root.get('metadata').get('annotations').get(key)
}

export function distinct<T extends string>(values: Iterable<T>): T[] {
  return [...new Set(values)].sort()
}
