import { Namespace, typeOf } from 'leasehold/sdk'
import type { Tier } from '../tier/index.ts'
import { TIER_LABEL, WARN_ANNOTATION, WARNS_LABEL } from './labels.ts'

export interface NamespaceInputs {
  name: string
  tier: Tier
  audited: boolean
  labels: Record<string, string>
  /** The extra annotations and the rules. */
  annotations: Record<string, string>
}

export function namespace({ name, tier, audited, ...given }: NamespaceInputs): Namespace {
  const { podSecurity, warn } = tier.spec
  const labels: Record<string, string> = {
    ...given.labels,
    [TIER_LABEL]: tier.metadata.name,
    // Enforcement looks only at pods. Warnings also reach whoever applies a Deployment.
    'pod-security.kubernetes.io/warn': podSecurity,
  }
  const annotations = { ...given.annotations }
  const warnedRules = audited ? ['*'] : warn.filter((rule) => rule !== 'podSecurity')
  if (warnedRules.length > 0) {
    labels[WARNS_LABEL] = 'true'
    annotations[WARN_ANNOTATION] = warnedRules.join(',')
  }
  labels[`pod-security.kubernetes.io/${audited || warn.includes('podSecurity') ? 'audit' : 'enforce'}`] = podSecurity
  return { ...typeOf(Namespace), metadata: { name, labels, annotations } }
}
