import { hasAnswered, trashedAt, trashedSpec, type Workspace } from '../../hooks/workspace/index.ts'
import { stuckSince } from '../../hooks/workspace/last-used.ts'
import {
  DAY_MS,
  judge,
  KEEP,
  NOTICE_ANNOTATION,
  type Notice,
  newNotice,
  optsOut,
  TRASH_DAYS,
  USUAL_RETENTION_DAYS,
} from '../../hooks/workspace/pruning.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { controllerOf, digest, isTerminating, type PersistentVolumeClaim, timestamp } from '../sdk/index.ts'
import type { Ledger } from './ledger.ts'
import { keyOf, type Survey } from './survey.ts'

type Claim = PersistentVolumeClaim

/** A deletion under way marks the claim a moment before the Workspace goes. */
const STALE_MARK_MS = 3_600_000

/** `wait` names an entry of the ledger. One that no step names is dropped, so an interrupted wait starts again. */
export type WorkspaceStep = { workspace: Workspace } & (
  | { do: 'keep'; why: string }
  | { do: 'withdraw' }
  | { do: 'notify'; notice: Notice }
  | { do: 'wait'; notice: Notice; wait: string }
  | { do: 'delete'; notice: Notice; wait: string; claim: Claim | undefined }
)

export type ClaimStep = { claim: Claim } & (
  | { do: 'keep'; why: string }
  | { do: 'unmark' }
  | { do: 'wait'; wait: string; after: string }
  | { do: 'empty'; wait: string }
)

export interface Moment {
  now: Date
  /** Already advanced to now. */
  waits: Ledger['waits']
  /** Added to every wait, because the ledger may have counted this much that did not pass. */
  marginMs: number
}

export function waitOf({ uid, lastUsed, at, after }: Notice): string {
  return digest([uid, lastUsed, at, after], 16)
}

function obstacleTo(workspace: Workspace, claim: Claim | undefined, { spared }: Survey): string | undefined {
  const owner = gitOwnerOf(workspace)
  if (owner) return `unused, but ${owner} declares it`
  const unreachable = spared.get(workspace.metadata.namespace ?? '')
  if (unreachable) return unreachable
  if (!claim) return hasAnswered(workspace) ? undefined : 'its status is behind'
  if (isTerminating(claim) || controllerOf(claim)?.uid !== workspace.metadata.uid) {
    return 'it has no claim of its own to be restored from'
  }
  return workspace.status?.phase === 'Stopped' && hasAnswered(workspace) ? undefined : 'it does not show as Stopped'
}

/** One that waits to start is not deleted, because it may hold files and nothing says when they were last used. */
function ifStuck(workspace: Workspace, days: number, now: Date, what: string): WorkspaceStep | undefined {
  const since = stuckSince(workspace)
  if (!since || now.getTime() - since.getTime() < days * DAY_MS) return undefined
  return { workspace, do: 'keep', why: `it has not run since ${timestamp(since)}, but ${what}` }
}

function stepFor(workspace: Workspace, survey: Survey, { now, waits, marginMs }: Moment): WorkspaceStep | undefined {
  const claim = survey.claims.get(keyOf(workspace.metadata))
  const policy = survey.policies.get(workspace.spec?.class)
  if (!policy) return ifStuck(workspace, USUAL_RETENTION_DAYS, now, `its class ${workspace.spec?.class} is missing`)
  const verdict = judge(workspace, claim, policy, now)
  if (verdict.is === 'opted out') return { workspace, do: 'keep', why: `unused, but marked ${KEEP}` }
  if (verdict.is === 'in use') return ifStuck(workspace, policy.retentionDays, now, 'its claim records no last use')
  if (verdict.is !== 'unused') return undefined
  const { notice, given } = verdict
  const dry = policy.dryRun && `dry run: last used ${notice.lastUsed}, would get notice`
  const why = obstacleTo(workspace, claim, survey) ?? dry
  if (why) return { workspace, do: 'keep', why }
  const wait = waitOf(notice)
  const waited = given ? waits[wait] : undefined
  if (waited === undefined)
    return { workspace, do: 'notify', notice: newNotice(workspace, notice.lastUsed, policy, now) }
  const after = Date.parse(notice.after)
  const due = now.getTime() >= after && waited >= after - Date.parse(notice.at) + marginMs
  return due ? { workspace, do: 'delete', notice, wait, claim } : { workspace, do: 'wait', notice, wait }
}

/** Those unused for longest come first. */
export function planWorkspaces(survey: Survey, moment: Moment): WorkspaceStep[] {
  const steps = survey.workspaces.flatMap((workspace): WorkspaceStep[] => {
    if (isTerminating(workspace)) return []
    const step = stepFor(workspace, survey, moment)
    if (step && step.do !== 'keep') return [step]
    const bearsNotice = workspace.metadata.annotations?.[NOTICE_ANNOTATION] !== undefined
    return [...(bearsNotice ? [{ workspace, do: 'withdraw' } as const] : []), ...(step ? [step] : [])]
  })
  const used = (step: WorkspaceStep) => ('notice' in step ? Date.parse(step.notice.lastUsed) : 0)
  return steps.sort((a, b) => used(a) - used(b))
}

function stepForLeftover(claim: Claim, survey: Survey, { now, waits, marginMs }: Moment): ClaimStep {
  const keep = (why: string) => ({ claim, do: 'keep', why }) as const
  const marked = trashedAt(claim)
  if (!marked) return keep('its workspace is gone, but it is not marked as trash')
  if (optsOut(claim)) return keep(`in the trash, but marked ${KEEP}`)
  const unreachable = survey.spared.get(claim.metadata.namespace ?? '')
  if (unreachable) return keep(unreachable)
  if (survey.policies.get(trashedSpec(claim)?.class ?? '')?.dryRun) return keep('dry run: it would be emptied in time')
  const wait = digest([claim.metadata.uid, marked], 16)
  const period = TRASH_DAYS * DAY_MS
  const left = Math.max(period + marginMs - (waits[wait] ?? 0), marked.getTime() + period - now.getTime())
  if (left <= 0) return { claim, do: 'empty', wait }
  return { claim, do: 'wait', wait, after: timestamp(new Date(now.getTime() + Math.min(left, 3650 * DAY_MS))) }
}

export function planClaims(survey: Survey, moment: Moment): ClaimStep[] {
  const workspaces = new Map(survey.workspaces.map((workspace) => [keyOf(workspace.metadata), workspace]))
  return [...survey.claims].flatMap(([key, claim]): ClaimStep[] => {
    if (isTerminating(claim)) return []
    const workspace = workspaces.get(key)
    if (!workspace) return [stepForLeftover(claim, survey, moment)]
    // A deletion was cut short. Its mark would turn a later accident into a deletion on purpose.
    const stale = moment.now.getTime() - (trashedAt(claim)?.getTime() ?? Number.POSITIVE_INFINITY) > STALE_MARK_MS
    const alive = !isTerminating(workspace) && controllerOf(claim)?.uid === workspace.metadata.uid
    return stale && alive ? [{ claim, do: 'unmark' }] : []
  })
}
