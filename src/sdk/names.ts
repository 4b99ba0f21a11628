import { hash } from 'node:crypto'

export const DNS_LABEL_PATTERN = '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'

export const DNS_NAME_PATTERN = '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'

const DNS_LABEL = new RegExp(DNS_LABEL_PATTERN)
const DIGEST_LENGTH = 10
const DIGEST_ENDING = new RegExp(`(^|-)[0-9a-f]{${DIGEST_LENGTH}}$`)

/** A short, stable fingerprint of any JSON value. Key order counts. */
export function digest(value: unknown, length = DIGEST_LENGTH): string {
  return hash('sha256', JSON.stringify(value), 'hex').slice(0, length)
}

/**
 * Joins parts into a DNS label of at most `limit` characters. Different parts give different names: where the plain
 * join is too long, not a valid label or open to two readings (`a`, `b-c` against `a-b`, `c`), it ends in a digest.
 * That holds among names made from the same number of parts.
 */
export function childName(parts: readonly string[], limit = 63): string {
  const joined = parts.join('-')
  const ambiguous = parts.slice(1).some((part) => part.includes('-')) || DIGEST_ENDING.test(joined)
  if (joined.length <= limit && !ambiguous && DNS_LABEL.test(joined)) return joined
  const stem = joined
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, Math.max(0, limit - DIGEST_LENGTH - 1))
    .replace(/^-|-$/g, '')
  return stem ? `${stem}-${digest(parts)}` : digest(parts)
}
