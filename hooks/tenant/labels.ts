import { RULE_NAMES, type RuleName } from '../tier/index.ts'

/** Names the Tenant that an object belongs to. An administrator sets it on a namespace to have it adopted. */
export const TENANT_LABEL = 'leasehold.dev/tenant'
/** Written on a namespace together with its rules, so the policies select by it. */
export const TIER_LABEL = 'leasehold.dev/tier'
export const FROZEN_LABEL = 'leasehold.dev/frozen'
/** Present while any rule only warns, so that the warning policies cost other namespaces nothing. */
export const WARNS_LABEL = 'leasehold.dev/warns'
/** Which short cut may pass a pod here. Without it, each pod goes through all the validations. */
export const POD_SCREEN_LABEL = 'leasehold.dev/pod-screen'
/** `ordinary`: no rule can refuse an ordinary pod. `copy`: the LimitRange holds a true copy of the pod rules. */
export type PodScreen = 'ordinary' | 'copy'
/** On a binding: the member role that it grants. */
export const ROLE_LABEL = 'leasehold.dev/role'

export const WARN_ANNOTATION = 'leasehold.dev/warn'
/** On a namespace whose entry sets its own enforcement, which still holds once the entry is gone. */
export const ENFORCEMENT_ANNOTATION = 'leasehold.dev/enforcement'
/** On a frozen namespace: the machine users and groups that are members, or "*" when they are too many to list. */
export const FROZEN_ANNOTATION = 'leasehold.dev/frozen-accounts'
/** On a quota whose slice is moving. */
export const RESERVATION_ANNOTATION = 'leasehold.dev/reservation'

const RULE_ANNOTATIONS = Object.fromEntries(RULE_NAMES.map((rule) => [rule, `rules.leasehold.dev/${rule}`]))

/** Its value is a comma-separated list. An absent one allows nothing. */
export function ruleAnnotation(rule: RuleName): string {
  return RULE_ANNOTATIONS[rule] as string
}

/** In a rule's list: the field may be left unset. */
export const UNSET = '(none)'

/** The name of the quota, LimitRange and NetworkPolicy in each namespace, and the start of each binding's. */
export const GUARD_NAME = 'leasehold'
/** A refusal quotes it, so it says what is limited. */
export const RUNNING_QUOTA_NAME = 'leasehold-running-workspaces'

/** Namespace label and annotation keys that only the hook may write. */
export const RESERVED_KEY_PATTERN = '^([^/]*[.])?(leasehold[.]dev|pod-security[.]kubernetes[.]io)/'
