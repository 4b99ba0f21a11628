import { type Condition, findCondition, isTerminating, ready, reconciling, type State, stalled } from 'leasehold/sdk'
import { FLEET_TENANT_LABEL, TAKEOVER_POLICY } from '../labels.ts'
import type { ManifestWork } from '../ocm.ts'
import type { Report, TenantPlacement } from './schema.ts'
import { type Feedback, isWithdrawal, revisionOf, workName } from './work.ts'

/** The agent's verdict on the work as it is now. The manifest's own condition has the cause of a failure. */
function verdictOn({ metadata, status }: ManifestWork): Condition | undefined {
  const applied = findCondition(status, 'Applied')
  if (!applied || applied.observedGeneration !== metadata.generation) return undefined
  return findCondition(status?.resourceStatus?.manifests?.[0], 'Applied') ?? applied
}

function metAnotherTenant(verdict: Condition | undefined): boolean {
  return verdict?.status === 'False' && verdict.message.includes(TAKEOVER_POLICY)
}

/** True when the work can go: that deletes our Tenant, or the member's Tenant of that name was never ours. */
export function isAcknowledged(work: ManifestWork | undefined): boolean {
  const verdict = work && isWithdrawal(work) ? verdictOn(work) : undefined
  return verdict?.status === 'True' || metAnotherTenant(verdict)
}

function feedbackOf({ status }: ManifestWork): Feedback {
  const values = status?.resourceStatus?.manifests?.[0]?.statusFeedback?.values ?? []
  return Object.fromEntries(values.map(({ name, fieldValue }) => [name, fieldValue.string ?? fieldValue.integer]))
}

const text = (value: Feedback['message']) => String(value ?? '').slice(0, 1024)

/** Where the Tenant stands on the member that is its home. */
export function progress(
  placement: TenantPlacement,
  cluster: string,
  work: ManifestWork | undefined,
): { state: State; member?: Report['member'] } {
  const { name } = placement.metadata
  const awaited = `waiting for ${cluster} to report on ManifestWork ${cluster}/${workName(name)}`
  const waiting = reconciling('WaitingForMember', awaited)
  if (!work || isTerminating(work) || isWithdrawal(work)) return { state: waiting }
  const verdict = verdictOn(work)
  if (metAnotherTenant(verdict)) {
    const remedy = `To hand it over, run there: kubectl label tenant ${name} ${FLEET_TENANT_LABEL}=${name}`
    return { state: stalled('TenantExists', `${cluster} has a Tenant ${name} of its own. ${remedy}`) }
  }
  if (verdict?.status === 'False') return { state: stalled('MemberRefused', `${cluster}: ${verdict.message}`) }

  const feedback = feedbackOf(work)
  if (!feedback.revision || !feedback.reason) return { state: waiting }
  const member: Report['member'] = {
    ready: feedback.ready === 'True',
    reason: text(feedback.reason),
    message: text(feedback.message),
  }
  if (feedback.warning) member.warning = text(feedback.warning)
  const current = feedback.revision === revisionOf(placement) && feedback.observedGeneration === feedback.generation
  if (!verdict || !current) return { state: waiting, member }
  if (member.ready) return { state: ready(), member }
  const message = `on ${cluster}: ${member.message}`
  const state = feedback.stalled === 'True' ? stalled(member.reason, message) : reconciling(member.reason, message)
  return { state, member }
}
