import { setTimeout as sleep } from 'node:timers/promises'
import {
  ANNOTATIONS,
  claimName,
  trashedAt,
  trashedSpec,
  WORKSPACE_LABEL,
  Workspace,
  workspaceHook,
} from '../../../hooks/workspace/index.ts'
import { trashedMetadata } from '../../../hooks/workspace/lifecycle.ts'
import { build, controllerOf, isTerminating, PersistentVolumeClaim, Pod } from '../../sdk/index.ts'
import type { Client, Ref } from '../client.ts'
import { ignoring, isApiError } from '../errors.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { relink } from '../relink.ts'
import { findClaim, reprieve } from './lifecycle.ts'

type Claim = PersistentVolumeClaim

const POLL_MS = 250

/** The workspace that a claim was made for. Only administrators can set the label that says so. */
export function workspaceOfClaim({ metadata: { name, namespace, labels } }: Claim): Ref | undefined {
  const ref = { name: labels?.[WORKSPACE_LABEL] ?? '', namespace }
  return ref.name && claimName({ metadata: ref }) === name ? ref : undefined
}

export function isTrash(claim: Claim): boolean {
  return workspaceOfClaim(claim) !== undefined && trashedAt(claim) !== undefined && !isTerminating(claim)
}

export function unmark(client: Client, { metadata }: Claim): Promise<Claim> {
  const patch = { metadata: { uid: metadata.uid, annotations: { [ANNOTATIONS.trash]: null } } }
  return client.patch(PersistentVolumeClaim, metadata, patch)
}

/** Says which pod mounts a claim, if any does. */
export async function mountedBy(client: Client, { metadata: { name, namespace } }: Claim): Promise<string | undefined> {
  const pods = await client.list(Pod, { namespace })
  const pod = pods.find(({ spec }) => spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === name))
  return pod && `the pod ${pod.metadata.name} mounts ${name}`
}

/** Deletes a claim in the trash for good, or says why it stays. Throws a 409 if it has changed since it was read. */
export async function emptyClaim(client: Client, claim: Claim): Promise<string | undefined> {
  const { name, uid, resourceVersion } = claim.metadata
  const ref = workspaceOfClaim(claim)
  if (!ref || !isTrash(claim)) return `${name} is not in the trash`
  const mounted = await mountedBy(client, claim)
  if (mounted) return mounted
  const inUse = async () => ((await client.find(Workspace, ref)) ? `the workspace ${ref.name} exists` : undefined)
  // Last, because no precondition can say that another object is absent.
  const obstacle = await inUse()
  if (obstacle) return obstacle
  try {
    await client.delete(PersistentVolumeClaim, claim.metadata, { preconditions: { uid, resourceVersion } })
    return undefined
  } catch (error) {
    // The pruner's component has the API server look once more, as it deletes.
    const late = isApiError(error, 403) && (await inUse())
    if (late) return late
    throw error
  }
}

/** Repeats a step on the claim's latest version until it answers. The garbage collector edits a claim just let go. */
async function onLatest<T>(
  client: Client,
  { metadata }: Claim,
  step: (latest: Claim) => Promise<T | undefined>,
  signal?: AbortSignal,
): Promise<T> {
  while (!signal?.aborted) {
    const latest = await client.find(PersistentVolumeClaim, metadata)
    if (!latest || latest.metadata.uid !== metadata.uid) throw new Error(`the claim ${metadata.name} has been deleted`)
    const answer = await step(latest).catch(ignoring(409))
    if (answer !== undefined) return answer
    await sleep(POLL_MS)
  }
  throw new Error(`timed out waiting for the claim ${metadata.name}; run the command again`)
}

/** Empties one claim now. Throws, saying why, if it has to stay. */
export async function purgeClaim(client: Client, claim: Claim, signal?: AbortSignal): Promise<void> {
  const obstacle = await onLatest(client, claim, async (latest) => (await emptyClaim(client, latest)) ?? '', signal)
  if (obstacle) throw new Error(`the files were kept: ${obstacle}`)
}

export interface Restorable {
  claim: Claim
  /** As the trash mark recorded it; or as it is, when it exists and only lacks its claim. */
  workspace: Workspace
}

/** A tool that finds its mark on an object that Git lacks may delete it. If Git has it, the tool marks it again. */
function withoutGitMarks(claim: Claim) {
  const metadata = trashedMetadata(claim)
  for (const field of ['labels', 'annotations'] as const) {
    const isMark = (key: string, value: string) =>
      key.includes('.toolkit.fluxcd.io/name') ||
      gitOwnerOf({ ...claim, metadata: { name: '', [field]: { [key]: value } } })
    metadata[field] = Object.fromEntries(Object.entries(metadata[field]).filter((entry) => !isMark(...entry)))
  }
  return metadata
}

/** Throws, saying what to do, when there is nothing to restore. */
export async function findRestorable(client: Client, ref: Ref): Promise<Restorable> {
  const { name, namespace } = ref
  const [claim, existing] = await Promise.all([findClaim(client, { metadata: ref }), client.find(Workspace, ref)])
  if (!claim || !workspaceOfClaim(claim)) {
    throw new Error(`the trash of ${namespace} has no "${name}"; \`leasehold restore\` lists what it has`)
  }
  if (isTerminating(claim)) throw new Error(`the claim ${claim.metadata.name} is being deleted`)
  if (existing && isTerminating(existing)) throw new Error(`${name} is still being deleted; try again when it has gone`)
  if (existing && controllerOf(claim)?.uid === existing.metadata.uid) {
    throw new Error(`the workspace ${name} exists, and has its files`)
  }
  if (existing) return { claim, workspace: existing }
  const spec = trashedSpec(claim)
  if (spec)
    return { claim, workspace: build(Workspace, { metadata: { name, namespace, ...withoutGitMarks(claim) }, spec }) }
  throw new Error(
    `${claim.metadata.name} holds the files of ${name}, but no record of its spec. ` +
      `Apply its manifest and restore again, or run \`leasehold up SOURCE --name ${name}\``,
  )
}

/** Brings a Workspace back, and waits until the claim is its own. A restore that was cut short can be run again. */
export async function restoreWorkspace(client: Client, found: Restorable, signal?: AbortSignal): Promise<Workspace> {
  let { claim, workspace } = found
  if (!workspace.metadata.uid) {
    if (!(await reprieve(client, claim))) throw new Error(`the claim ${claim.metadata.name} has just been emptied`)
    workspace = await client.create(Workspace, workspace)
  }
  if (client.options.dryRun) return workspace
  const link = async (latest: Claim) => {
    const owner = controllerOf(latest)
    if (owner?.uid === workspace.metadata.uid) return unmark(client, latest)
    if (!owner) await relink(client, workspaceHook, workspace, latest)
    return undefined
  }
  await onLatest(client, claim, link, signal)
  return client.get(Workspace, workspace.metadata)
}
