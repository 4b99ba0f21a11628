import { CONTROLLER_UID, isRecord, type KubeObject, timestamp } from 'leasehold/sdk'
import type { Workspace } from './schema.ts'

export const WORKSPACE_LABEL = 'leasehold.dev/workspace'

export const ANNOTATIONS = {
  /** On a Workspace: the latest `Request`, as JSON. */
  request: 'leasehold.dev/request',
  /** On a Workspace: a size to use in place of `spec.size`. */
  size: 'leasehold.dev/size',
  /** On a Workspace: what `spec.size` was when that size was chosen. Once they differ, the spec wins. */
  specSize: 'leasehold.dev/spec-size',
  /** On a claim: the time of a request that a later edit of `spec.started` has overruled. */
  overruled: 'leasehold.dev/overruled',
  /** On a claim: the time of a restart request that met a stall, and so is not to be carried out later. */
  dropped: 'leasehold.dev/dropped-restart',
  /** On a claim: its `View`, as JSON. */
  volumes: 'leasehold.dev/volumes',
  /** On a claim: when its Workspace was deleted on purpose, with that Workspace's UID, spec, labels and annotations, as JSON. */
  trash: 'leasehold.dev/trash',
  /** On a pod: a fingerprint of its spec. */
  revision: 'leasehold.dev/revision',
  /** On a pod: the time of the restart request that it answers. */
  restart: 'leasehold.dev/restart',
  /** On a pod: how many pods in a row were lost before it. */
  retries: 'leasehold.dev/retries',
  /** On a pod: the main container's /etc/passwd. */
  passwd: 'leasehold.dev/passwd',
} as const

const ACTIONS = ['start', 'stop', 'restart'] as const
export type Action = (typeof ACTIONS)[number]

export interface Request {
  action: Action
  /** When it was made. It only tells requests apart, so clocks need not agree. */
  at: string
  /** What `spec.started` was at that time. */
  specStarted: boolean
}

export function podName(workspace: Pick<KubeObject, 'metadata'>): string {
  return workspace.metadata.name
}

export function claimName(workspace: Pick<KubeObject, 'metadata'>): string {
  return `${workspace.metadata.name}-data`
}

/** Anyone may have written the text, so whatever is not a JSON object reads as absent. */
export function parseRecord(text: string | undefined): Record<string, unknown> | undefined {
  try {
    const value = text && JSON.parse(text)
    return isRecord(value) ? value : undefined
  } catch {
    return undefined
  }
}

export function requestOf({ metadata }: KubeObject): Request | undefined {
  const { action, at, specStarted } = parseRecord(metadata.annotations?.[ANNOTATIONS.request]) ?? {}
  const valid = ACTIONS.includes(action as Action) && typeof at === 'string' && typeof specStarted === 'boolean'
  return valid ? { action: action as Action, at, specStarted } : undefined
}

export interface Intent {
  run: boolean
  /** The latest request, whether or not it still holds. */
  request?: Request
  /** The request no longer holds. The claim remembers that, or flipping `spec.started` back would revive it. */
  overruled?: boolean
  /** The request still asks it to run, but no longer for a new pod. */
  dropped?: boolean
}

/** Whichever came last wins: a request, or an edit of `spec.started`. The spec need not be valid. */
export function intentOf(workspace: KubeObject & { spec?: unknown }, claim: KubeObject | undefined): Intent {
  const started = !isRecord(workspace.spec) || workspace.spec.started !== false
  const request = requestOf(workspace)
  if (!request) return { run: started }
  const overruled =
    request.specStarted !== started || claim?.metadata.annotations?.[ANNOTATIONS.overruled] === request.at
  const dropped = claim?.metadata.annotations?.[ANNOTATIONS.dropped] === request.at
  return { run: overruled ? started : request.action !== 'stop', request, overruled, dropped }
}

/** The size that someone asked for. Undefined leaves the choice to the class. */
export function requestedSize({ metadata: { annotations = {} }, spec }: Workspace): string | undefined {
  const specSize = spec.size ?? ''
  const holds = (annotations[ANNOTATIONS.specSize] ?? specSize) === specSize
  return (holds && annotations[ANNOTATIONS.size]) || spec.size
}

interface AnnotationPatch {
  metadata: { annotations: Record<string, string> }
}

/** A merge patch for the Workspace. It leaves `spec` alone, so that Git has nothing to revert. */
export function requestPatch(workspace: Workspace, wanted: Action, now: Date, size?: string): AnnotationPatch {
  const { spec, status } = workspace
  const beyondUse = status?.phase === 'Failed' && !status.inUse
  const needsNewPod = beyondUse || (size !== undefined && size !== status?.size)
  const pending = requestOf(workspace)?.action === 'restart' && !hasAnswered(workspace)
  const action = wanted === 'start' && (needsNewPod || pending) ? 'restart' : wanted
  const request: Request = { action, at: now.toISOString(), specStarted: spec.started !== false }
  const sizing = size !== undefined && { [ANNOTATIONS.size]: size, [ANNOTATIONS.specSize]: spec.size ?? '' }
  return { metadata: { annotations: { [ANNOTATIONS.request]: JSON.stringify(request), ...sizing } } }
}

/** True once `status` describes the latest spec and the latest request. */
export function hasAnswered(workspace: Workspace): boolean {
  const status: { request?: string; observedGeneration?: number } = workspace.status ?? {}
  return status.observedGeneration === workspace.metadata.generation && status.request === requestOf(workspace)?.at
}

/** On a Workspace: its `Notice`, as JSON. It only informs: the pruner trusts none that its own ledger lacks. */
export const NOTICE_ANNOTATION = 'leasehold.dev/prune-notice'

/** They are about the Workspace that went, or repeat its spec. */
const NOT_RESTORED = [ANNOTATIONS.request, NOTICE_ANNOTATION, 'kubectl.kubernetes.io/last-applied-configuration']
/** All of an object's annotations share 256 KiB. */
const LARGEST_MARK = 240 * 1024
const SHORT_ANNOTATION = 1024

const markPatch = (mark: object) => ({ metadata: { annotations: { [ANNOTATIONS.trash]: JSON.stringify(mark) } } })

/** A merge patch for the claim, to send before deleting its Workspace. */
export function trashPatch({ metadata, spec }: Workspace, now: Date): AnnotationPatch {
  const markWith = (longest: number) => {
    const kept = Object.entries(metadata.annotations ?? {}).filter(
      ([key, value]) => !NOT_RESTORED.includes(key) && value.length <= longest,
    )
    const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined
    return { at: timestamp(now), uid: metadata.uid, spec, labels: metadata.labels, annotations }
  }
  const whole = markWith(Number.POSITIVE_INFINITY)
  return markPatch(Buffer.byteLength(JSON.stringify(whole)) <= LARGEST_MARK ? whole : markWith(SHORT_ANNOTATION))
}

/** A merge patch that gives a claim's mark a new date, so that its wait starts again. Undefined if it has none. */
export function renewalPatch(claim: KubeObject, now: Date): AnnotationPatch | undefined {
  const mark = trashMark(claim)
  // To the millisecond, so that it always changes the claim.
  return mark && markPatch({ ...mark, at: now.toISOString() })
}

/** A mark names the Workspace that left it, so it is void once another has taken the claim. */
function trashMark({ metadata }: KubeObject): Record<string, unknown> | undefined {
  const mark = parseRecord(metadata.annotations?.[ANNOTATIONS.trash])
  return mark?.uid !== undefined && mark.uid === metadata.labels?.[CONTROLLER_UID] ? mark : undefined
}

export function trashedAt(claim: KubeObject): Date | undefined {
  const time = Date.parse(String(trashMark(claim)?.at))
  return Number.isNaN(time) ? undefined : new Date(time)
}

export function trashedSpec(claim: KubeObject): Workspace['spec'] | undefined {
  return trashMark(claim)?.spec as Workspace['spec'] | undefined
}

/** The labels and annotations that the deleted Workspace had. */
export function trashedMetadata(claim: KubeObject): Record<'labels' | 'annotations', Record<string, string>> {
  const { labels, annotations } = trashMark(claim) ?? {}
  const texts = (map: unknown) =>
    Object.fromEntries(Object.entries(isRecord(map) ? map : {}).map(([key, value]) => [key, String(value)]))
  return { labels: texts(labels), annotations: texts(annotations) }
}
