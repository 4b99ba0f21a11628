import { oncePer } from 'leasehold/sdk'
import type { TierSpec } from '../../tier/index.ts'
import { HAS_USUAL_TOLERATIONS, HAS_USUAL_VOLUMES, PLAIN_RESOURCES } from './pod-rules.ts'

// A policy's condition converts the pod once, and its validations three times more. But a condition cannot see the
// namespace, so it can stand in for the rules only where a label says that they admit every ordinary pod.

const ordinary = (containers: string) =>
  `${containers}.all(c, c.imagePullPolicy != 'Never' && (!has(c.resources.limits) || dyn(c.resources.limits).all(r, r in ${PLAIN_RESOURCES})))`

export const IS_ORDINARY_POD = [
  ...['priorityClassName', 'runtimeClassName', 'nodeName', 'ephemeralContainers'].map(
    (field) => `!has(object.spec.${field})`,
  ),
  ordinary('object.spec.containers'),
  `(!has(object.spec.initContainers) || ${ordinary('object.spec.initContainers')})`,
  `(${HAS_USUAL_VOLUMES})`,
  HAS_USUAL_TOLERATIONS,
].join(' && ')

export const admitsOrdinaryPods = oncePer(
  (rules: TierSpec['rules']) =>
    rules.registries.includes('*') &&
    rules.pullPolicies.includes('Always') &&
    rules.pullPolicies.includes('IfNotPresent') &&
    !(rules.requirePriorityClass || rules.requireRuntimeClass || rules.requireUserNamespaces) &&
    [Object.keys(rules.nodeSelector), rules.requiredLabels, rules.forbiddenLabels].every((list) => list.length === 0),
)
