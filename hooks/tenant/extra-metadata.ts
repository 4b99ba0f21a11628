import { CONTROLLER_UID, type FieldPath, formatPath, hold, LAST_APPLIED, type Namespace } from 'leasehold/sdk'
import { isLabelKey } from '../tier/index.ts'
import type { Findings } from './findings.ts'
import { RESERVED_KEY_PATTERN } from './labels.ts'

const RESERVED_PREFIX = new RegExp(RESERVED_KEY_PATTERN)
const RESERVED_KEYS = [CONTROLLER_UID, LAST_APPLIED, 'kubernetes.io/metadata.name']

/** Argo CD and Flux prune whatever carries these and is not in Git. */
const GITOPS_TRACKING =
  /^(app\.kubernetes\.io\/instance|argocd\.argoproj\.io\/(instance|tracking-id|installation-id)|(kustomize|helm)\.toolkit\.fluxcd\.io\/(name|namespace))$/

function faultOf(key: string, forbidden: readonly string[]): string | undefined {
  if (!isLabelKey(key)) return 'is not a valid key'
  if (RESERVED_PREFIX.test(key) || RESERVED_KEYS.includes(key)) return 'is reserved'
  const pattern = forbidden.find((entry) => (entry.endsWith('*') ? key.startsWith(entry.slice(0, -1)) : key === entry))
  return pattern && `is forbidden by the Tier's rule forbiddenLabels (${pattern})`
}

/** The labels or annotations from a Tenant's spec that may go on a namespace. The rest become findings. */
export function extraMetadata(
  given: Record<string, string> | undefined,
  path: FieldPath,
  forbidden: readonly string[],
  findings: Findings,
): Record<string, string> {
  const accepted: Record<string, string> = {}
  for (const [key, value] of Object.entries(given ?? {})) {
    const fault = faultOf(key, forbidden)
    if (fault) findings.stall('InvalidMetadata', fault, [...path, key])
    else if (GITOPS_TRACKING.test(key))
      findings.warn(`${formatPath([...path, key])} is left out: a GitOps tool would prune the namespace`)
    else accepted[key] = value
  }
  return accepted
}

/** A namespace that has left the list follows its Tier still, but its own labels went with its entry, and workloads may need them. */
export function keepExtraMetadata({ metadata }: Namespace, stored: Namespace): void {
  const held = hold(stored).metadata
  for (const field of ['labels', 'annotations'] as const) {
    const extras = Object.entries(held[field] ?? {}).filter(([key]) => !faultOf(key, []))
    metadata[field] = { ...Object.fromEntries(extras), ...metadata[field] }
  }
}
