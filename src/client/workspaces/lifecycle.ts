import { isDeepStrictEqual } from 'node:util'
import {
  type Action,
  ANNOTATIONS,
  claimName,
  requestPatch,
  trashedSpec,
  trashPatch,
  WORKSPACE_LABEL,
  Workspace,
} from '../../../hooks/workspace/index.ts'
import { renewalPatch } from '../../../hooks/workspace/lifecycle.ts'
import { CONTROLLER_UID, isTerminating, type KubeObject, listSome, PersistentVolumeClaim } from '../../sdk/index.ts'
import type { Client, Ref } from '../client.ts'
import { ignoring } from '../errors.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { watchOne } from '../watch.ts'
import { heldByClaim, heldBySpec, refuseAnothers, refuseNamesake } from './namesake.ts'

export async function getWorkspace(client: Client, ref: Ref): Promise<Workspace> {
  const workspace = await client.find(Workspace, ref)
  if (workspace) return workspace
  const names = (await client.list(Workspace, { namespace: ref.namespace })).map(({ metadata }) => metadata.name)
  throw new Error(`there is no workspace "${ref.name}" in ${ref.namespace}; it has ${listSome(names, 8) || 'none'}`)
}

export function findClaim(client: Client, workspace: Pick<KubeObject, 'metadata'>) {
  return client.find(PersistentVolumeClaim, { name: claimName(workspace), namespace: workspace.metadata.namespace })
}

/** Asks for a start, stop or restart. It leaves `spec` alone, so that Git has nothing to revert. */
export function request(client: Client, workspace: Workspace, action: Action, size?: string): Promise<Workspace> {
  return client.patch(Workspace, workspace.metadata, requestPatch(workspace, action, new Date(), size))
}

/** Takes back the requests made since `before` was read. */
export async function withdraw(client: Client, { metadata }: Workspace): Promise<void> {
  const keys = [ANNOTATIONS.request, ANNOTATIONS.size, ANNOTATIONS.specSize]
  const annotations = Object.fromEntries(keys.map((key) => [key, metadata.annotations?.[key] ?? null]))
  await client.patch(Workspace, metadata, { metadata: { annotations } })
}

export async function untilGone(client: Client, { metadata }: Workspace, signal?: AbortSignal): Promise<void> {
  for await (const seen of watchOne(client, Workspace, metadata, signal)) {
    if (seen?.metadata.uid !== metadata.uid) return
  }
  throw new Error(`timed out: ${metadata.name} is still being deleted`)
}

/** Deletes a Workspace, and marks its claim as trash. Returns the claim, which stays. */
export async function deleteWorkspace(client: Client, workspace: Workspace) {
  const { uid } = workspace.metadata
  const found = await findClaim(client, workspace)
  const claim = found?.metadata.labels?.[CONTROLLER_UID] === uid ? found : undefined
  const annotate = (patch: object) => claim && client.patch(PersistentVolumeClaim, claim.metadata, patch)
  await annotate(trashPatch(workspace, new Date()))
  try {
    await client.delete(Workspace, workspace.metadata, { preconditions: { uid } })
  } catch (error) {
    // Left in place, the mark would turn a later accident into a deletion on purpose.
    await annotate({ metadata: { annotations: { [ANNOTATIONS.trash]: null } } })?.catch(() => {})
    throw error
  }
  return claim
}

/**
 * To call before a Workspace takes a claim back. A pruner that has already judged the claim then fails its
 * precondition. False if the pruner was first, and the files are gone.
 */
export async function reprieve(client: Client, claim: PersistentVolumeClaim): Promise<boolean> {
  const renewal = renewalPatch(claim, new Date())
  if (!renewal) return true
  const metadata = { ...renewal.metadata, uid: claim.metadata.uid }
  const renewed = await client.patch(PersistentVolumeClaim, claim.metadata, { metadata }).catch(ignoring(404))
  return renewed !== undefined && !isTerminating(renewed)
}

export interface Applied {
  workspace: Workspace
  outcome: 'created' | 'restored' | 'updated' | 'unchanged' | 'managed'
}

export interface ApplyOptions {
  /** The user chose the name, so it may belong to another repository's workspace. */
  named?: boolean
  signal?: AbortSignal
}

async function create(client: Client, wanted: Workspace, { named }: ApplyOptions): Promise<Applied> {
  const claim = await findClaim(client, wanted)
  const { name } = wanted.metadata
  if (claim && claim.metadata.labels?.[WORKSPACE_LABEL] !== name) {
    throw new Error(`the claim ${claim.metadata.name} exists and is no workspace's. Choose another name with --name`)
  }
  const kept = claim && !isTerminating(claim)
  if (kept && !named) {
    refuseNamesake(wanted, heldByClaim(claim), 'the deleted workspace')
    refuseAnothers(wanted, trashedSpec(claim), 'the deleted workspace')
  }
  const outcome = kept && (await reprieve(client, claim)) ? 'restored' : 'created'
  return { workspace: await client.create(Workspace, wanted), outcome }
}

/** Creates a Workspace, or gives an existing one the fields that `wanted` has. A new size takes a `request`. */
export async function applyWorkspace(client: Client, wanted: Workspace, options: ApplyOptions = {}): Promise<Applied> {
  const existing = await client.find(Workspace, wanted.metadata)
  if (existing && isTerminating(existing)) await untilGone(client, existing, options.signal)
  if (!existing || isTerminating(existing)) return create(client, wanted, options)
  if (!options.named) {
    refuseNamesake(wanted, heldBySpec(existing.spec), 'the workspace')
    refuseAnothers(wanted, existing.spec, 'the workspace')
  }
  const changes = Object.entries(wanted.spec)
    .filter(([field]) => field !== 'size' && field !== 'owner')
    .filter(([field, value]) => !isDeepStrictEqual(value, existing.spec[field as keyof Workspace['spec']]))
    .map(([field, value]) => ({ op: 'add', path: `/spec/${field}`, value }))
  if (changes.length === 0) return { workspace: existing, outcome: 'unchanged' }
  // Git would only put its own spec back.
  if (gitOwnerOf(existing)) return { workspace: existing, outcome: 'managed' }
  const same = { op: 'test', path: '/metadata/uid', value: existing.metadata.uid }
  return { workspace: await client.patch(Workspace, wanted.metadata, [same, ...changes]), outcome: 'updated' }
}
