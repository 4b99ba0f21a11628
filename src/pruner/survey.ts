import { FROZEN_LABEL, listedNamespaces, TENANT_LABEL, Tenant } from '../../hooks/tenant/index.ts'
import { WORKSPACE_LABEL, Workspace, WorkspaceClass } from '../../hooks/workspace/index.ts'
import { Pruning } from '../../hooks/workspace/pruning.ts'
import type { Client, Ref } from '../client/client.ts'
import { workspaceOfClaim } from '../client/workspaces/trash.ts'
import { controllerOf, isTerminating, Namespace, PersistentVolumeClaim, reader } from '../sdk/index.ts'

/** All that a run decides from. */
export interface Survey {
  workspaces: Workspace[]
  /** By the `keyOf` their workspace. */
  claims: Map<string, PersistentVolumeClaim>
  /** By class. */
  policies: Map<string, Pruning>
  /** By namespace, for those that a live Tenant lists and owns. */
  tenants: Map<string, Tenant>
  /** Namespaces whose members can neither start nor restore anything, and why. */
  spared: Map<string, string>
}

export function keyOf({ namespace, name }: Ref): string {
  return `${namespace}/${name}`
}

const readPolicy = reader(Pruning, 'InvalidSpec', ['spec', 'pruning'])

function tenancy(namespaces: Namespace[], all: Tenant[]): Pick<Survey, 'tenants' | 'spared'> {
  const live = all.filter((tenant) => !isTerminating(tenant))
  const listings = new Map(
    live.flatMap((tenant) =>
      listedNamespaces(tenant).map(({ name }) => [`${tenant.metadata.uid}/${name}`, tenant] as const),
    ),
  )
  const [tenants, spared] = [new Map<string, Tenant>(), new Map<string, string>()]
  for (const namespace of namespaces) {
    const { name, labels } = namespace.metadata
    const tenant = listings.get(`${controllerOf(namespace)?.uid}/${name}`)
    if (tenant) tenants.set(name, tenant)
    // An accident may have taken its Tenant, and with it everyone who could see a notice.
    if (!tenant) spared.set(name, 'no Tenant lists its namespace')
    else if (labels?.[FROZEN_LABEL]) spared.set(name, 'its tenant is frozen')
  }
  return { tenants, spared }
}

/** Five lists, however many workspaces there are. */
export async function survey(client: Client): Promise<Survey> {
  const [workspaces, claims, classes, namespaces, tenants] = await Promise.all([
    client.list(Workspace),
    client.list(PersistentVolumeClaim, { labelSelector: WORKSPACE_LABEL }),
    client.list(WorkspaceClass),
    client.list(Namespace, { labelSelector: TENANT_LABEL }),
    client.list(Tenant),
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
    ...tenancy(namespaces, tenants),
  }
}
