import { isApplied, type KubeObject, LimitRange, NetworkPolicy, type ObjectSet, ResourceQuota } from 'leasehold/sdk'
import type { Findings } from './findings.ts'
import { GUARD_NAME, RESERVATION_ANNOTATION, RUNNING_QUOTA_NAME } from './labels.ts'
import { isEnforced } from './resource-quota.ts'

export const GUARD_KINDS = [ResourceQuota, LimitRange, NetworkPolicy]

export interface Guards {
  quota: ResourceQuota
  limits: LimitRange
  network: NetworkPolicy | undefined
  running: ResourceQuota | undefined
}

export interface GuardChanges {
  children: KubeObject[]
  discard: KubeObject[]
  /** They all exist and the quota is in force, so access may be granted. */
  standing: boolean
}

export function observedGuards(observed: ObjectSet, namespace: string): KubeObject[] {
  const guards = GUARD_KINDS.map((kind) => observed.get<KubeObject>(kind, GUARD_NAME, namespace))
  return [...guards, observed.get(ResourceQuota, RUNNING_QUOTA_NAME, namespace)].filter((guard) => guard !== undefined)
}

/** Someone narrowed the guard with a field that we never set. Applying ours would leave theirs, so it is replaced. */
function isDisarmed(guard: KubeObject): boolean {
  const { podSelector, scopeSelector, scopes } = (guard as NetworkPolicy & ResourceQuota).spec ?? {}
  return Boolean(podSelector?.matchLabels || podSelector?.matchExpressions || scopeSelector || scopes)
}

function placeRunningQuota(
  wanted: Guards['running'],
  stored: Guards['running'],
  changes: GuardChanges,
  findings: Findings,
): void {
  if (wanted) {
    changes.children.push(wanted)
    if (!isApplied(wanted, stored) || !isEnforced(stored)) findings.await(wanted)
  } else if (stored) changes.discard.push(stored)
}

export function placeGuards(
  { quota, limits, network, running }: Guards,
  observed: ObjectSet,
  findings: Findings,
): GuardChanges {
  const storedQuota = observed.get(ResourceQuota, GUARD_NAME, quota.metadata.namespace)
  const changes: GuardChanges = { children: [], discard: [], standing: storedQuota?.status?.hard !== undefined }
  const reservation = (object: KubeObject | undefined) => object?.metadata.annotations?.[RESERVATION_ANNOTATION]
  const quotaSettled = isEnforced(storedQuota) && reservation(storedQuota) === reservation(quota)
  const unwanted = !network && observed.get(NetworkPolicy, GUARD_NAME, quota.metadata.namespace)
  if (unwanted) changes.discard.push(unwanted)
  for (const guard of network ? [quota, limits, network] : [quota, limits]) {
    const stored = observed.match(guard)
    const disarmed = stored !== undefined && isDisarmed(stored)
    if (disarmed) changes.discard.push(stored)
    else changes.children.push(guard)
    if (!stored || disarmed) changes.standing = false
    if (disarmed || !isApplied(guard, stored) || (guard === quota && !quotaSettled)) findings.await(guard)
  }
  placeRunningQuota(
    running,
    observed.get(ResourceQuota, RUNNING_QUOTA_NAME, quota.metadata.namespace),
    changes,
    findings,
  )
  return changes
}
