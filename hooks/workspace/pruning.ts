import { type KubeObject, type Static, Type, timestamp } from 'leasehold/sdk'
import { lastUsed } from './last-used.ts'
import { NOTICE_ANNOTATION, parseRecord } from './lifecycle.ts'

export const DAY_MS = 86_400_000
export const TRASH_DAYS = 7
export const USUAL_RETENTION_DAYS = 30

/** On a Workspace or a claim, as an annotation or a label: the pruner leaves it alone. */
export const KEEP = 'leasehold.dev/keep'
export { NOTICE_ANNOTATION }

const days = (description: string, options = {}) => Type.Integer({ minimum: 1, maximum: 3650, description, ...options })

export const Pruning = Type.Object(
  {
    enabled: Type.Boolean({ default: false, description: 'Whether unused workspaces are deleted.' }),
    dryRun: Type.Boolean({ default: false, description: 'Only report. No notice is given, and nothing is deleted.' }),
    retentionDays: days('How long a workspace is kept after its last use.', { default: USUAL_RETENTION_DAYS }),
    noticeDays: Type.Optional(
      days('The least time between telling the owner and deleting. Default: 7, or half the retention if that is less.'),
    ),
  },
  { default: {}, description: 'What `leasehold prune` does with workspaces of this class.' },
)
export type Pruning = Static<typeof Pruning>

/** A notice as long as the retention would follow every stop. */
function noticePeriod({ noticeDays, retentionDays }: Pruning): number {
  return (noticeDays ?? Math.min(7, retentionDays / 2)) * DAY_MS
}

export interface Notice {
  /** The Workspace's, so that a copy of it is not under notice. */
  uid: string
  /** Any later use voids the notice. */
  lastUsed: string
  at: string
  /** The earliest time of deletion, as the owner was told. */
  after: string
}

/** Any value but "false" counts, so that a misspelt one deletes nothing. */
export function optsOut(object: KubeObject | undefined): boolean {
  const { annotations, labels } = object?.metadata ?? {}
  return [annotations?.[KEEP], labels?.[KEEP]].some((value) => value !== undefined && value !== 'false')
}

/** The notice on a Workspace, whether or not it still holds. */
export function noticeOf({ metadata }: KubeObject): Notice | undefined {
  const { uid, lastUsed, at, after } = parseRecord(metadata.annotations?.[NOTICE_ANNOTATION]) ?? {}
  const areTimes = [lastUsed, at, after].every((time) => typeof time === 'string' && !Number.isNaN(Date.parse(time)))
  return uid === metadata.uid && areTimes ? ({ uid, lastUsed, at, after } as Notice) : undefined
}

export type Verdict =
  | { is: 'off' | 'in use' | 'recent' | 'opted out' }
  /** `given`: the Workspace bears this notice. Otherwise it is the one to give now. */
  | { is: 'unused'; notice: Notice; given: boolean }

/** Where a workspace stands under its class's policy. */
export function judge(workspace: KubeObject, claim: KubeObject | undefined, policy: Pruning, now: Date): Verdict {
  if (!policy.enabled) return { is: 'off' }
  const used = lastUsed(workspace, claim)
  if (!used) return { is: 'in use' }
  const expiry = used.getTime() + policy.retentionDays * DAY_MS
  const period = noticePeriod(policy)
  if (!(now.getTime() >= expiry - period)) return { is: 'recent' }
  if (optsOut(workspace) || optsOut(claim)) return { is: 'opted out' }
  const borne = noticeOf(workspace)
  if (
    borne?.lastUsed === timestamp(used) &&
    Date.parse(borne.after) >= Math.max(expiry, Date.parse(borne.at) + period)
  ) {
    return { is: 'unused', notice: borne, given: true }
  }
  return { is: 'unused', notice: newNotice(workspace, timestamp(used), policy, now), given: false }
}

/** It is given no earlier than a notice period before the retention ends, so a full period from now covers both. */
export function newNotice({ metadata }: KubeObject, used: string, policy: Pruning, now: Date): Notice {
  const at = Math.ceil(now.getTime() / 1000) * 1000
  const after = timestamp(new Date(at + noticePeriod(policy)))
  return { uid: metadata.uid ?? '', lastUsed: used, at: timestamp(new Date(at)), after }
}

/** For `status.pruneAfter`. It follows the notice given, so it never promises a deletion that no pruner will make. */
export function pruneAfter(workspace: KubeObject, claim: KubeObject | undefined, policy: Pruning, now: Date) {
  if (policy.dryRun || workspace.metadata.annotations?.[NOTICE_ANNOTATION] === undefined) return undefined
  const verdict = judge(workspace, claim, policy, now)
  return verdict.is === 'unused' && verdict.given ? verdict.notice.after : undefined
}

/** `pruneAfter` for a stalled workspace, whose class may not be at hand. The pruner withdraws what the class voids. */
export function pruneAfterWhenStalled(workspace: KubeObject, claim: KubeObject | undefined): string | undefined {
  const [notice, used] = [noticeOf(workspace), lastUsed(workspace, claim)]
  const holds = used && notice?.lastUsed === timestamp(used) && !optsOut(workspace) && !optsOut(claim)
  return holds ? notice.after : undefined
}

/** For lists. */
export function pruningNote({ status }: { status?: { phase?: string; pruneAfter?: string } }): string | undefined {
  return status?.pruneAfter && `unused: will be deleted after ${status.pruneAfter.slice(0, 10)} unless started`
}
