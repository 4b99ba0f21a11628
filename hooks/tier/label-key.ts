import { DNS_NAME_PATTERN } from 'leasehold/sdk'

export const LABEL_KEY = `(${DNS_NAME_PATTERN.slice(1, -1)}/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`

const WHOLE_KEY = new RegExp(`^${LABEL_KEY}$`)

/** Kubernetes' "qualified name", which annotation keys and quota resources are too. */
export function isLabelKey(key: string): boolean {
  return key.length <= 317 && key.indexOf('/') <= 253 && WHOLE_KEY.test(key)
}
