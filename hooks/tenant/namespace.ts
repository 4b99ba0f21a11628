import { build, merged, Namespace } from 'leasehold/sdk'
import type { Tier } from '../tier/index.ts'
import { POD_SCREEN_LABEL, type PodScreen, TIER_LABEL, WARN_ANNOTATION, WARNS_LABEL } from './labels.ts'

type Strings = Record<string, string>

export interface NamespaceInputs {
  name: string
  tier: Tier
  audited: boolean
  screen: PodScreen | undefined
  /** The tenant's, then this namespace's own. */
  labels: [Strings, Strings]
  /** Likewise. The tenant's include the rules. */
  annotations: [Strings, Strings]
}

export function namespace(inputs: NamespaceInputs): Namespace {
  const { name, tier, audited, screen } = inputs
  const { podSecurity, warn } = tier.spec
  const warnedRules = audited ? ['*'] : warn.filter((rule) => rule !== 'podSecurity')
  const labels = merged(...inputs.labels)
  const annotations = merged(...inputs.annotations)
  labels[TIER_LABEL] = tier.metadata.name
  if (screen) labels[POD_SCREEN_LABEL] = screen
  // Enforcement looks only at pods. Warnings also reach whoever applies a Deployment.
  labels['pod-security.kubernetes.io/warn'] = podSecurity
  if (audited || warn.includes('podSecurity')) labels['pod-security.kubernetes.io/audit'] = podSecurity
  else labels['pod-security.kubernetes.io/enforce'] = podSecurity
  if (warnedRules.length > 0) {
    labels[WARNS_LABEL] = 'true'
    annotations[WARN_ANNOTATION] = warnedRules.join(',')
  }
  return build(Namespace, { metadata: { name, labels, annotations } })
}
