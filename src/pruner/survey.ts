import { FROZEN_LABEL } from '../../hooks/tenant/labels.ts'
import { WORKSPACE_LABEL, Workspace, WorkspaceClass } from '../../hooks/workspace/index.ts'
import { Pruning } from '../../hooks/workspace/pruning.ts'
import type { Client, Ref } from '../client/client.ts'
import { workspaceOfClaim } from '../client/workspaces/trash.ts'
import { Namespace, PersistentVolumeClaim, reader } from '../sdk/index.ts'

/** All that a run decides from. */
export interface Survey {
  workspaces: Workspace[]
  /** By the `keyOf` their workspace. */
  claims: Map<string, PersistentVolumeClaim>
  /** By class. */
  policies: Map<string, Pruning>
  /** Namespaces whose members can neither start nor restore anything. */
  frozen: Set<string>
}

export function keyOf({ namespace, name }: Ref): string {
  return `${namespace}/${name}`
}

const readPolicy = reader(Pruning, 'InvalidSpec', ['spec', 'pruning'])

/** Four lists, however many workspaces there are. */
export async function survey(client: Client): Promise<Survey> {
  const [workspaces, claims, classes, frozen] = await Promise.all([
    client.list(Workspace),
    client.list(PersistentVolumeClaim, { labelSelector: WORKSPACE_LABEL }),
    client.list(WorkspaceClass),
    client.list(Namespace, { labelSelector: FROZEN_LABEL }),
  ])
  const keyed = claims.flatMap((claim) => {
    const ref = workspaceOfClaim(claim)
    return ref ? [[keyOf(ref), claim] as const] : []
  })
  return {
    workspaces,
    claims: new Map(keyed),
    policies: new Map(
      classes.map(({ metadata, spec }) => [metadata.name, readPolicy((spec as { pruning?: object })?.pruning ?? {})]),
    ),
    frozen: new Set(frozen.map(({ metadata }) => metadata.name)),
  }
}
