import { isTerminating, Pod } from 'leasehold/sdk'
import { Tenant } from '../../hooks/tenant/index.ts'
import { inParallel } from '../../src/client/tenants/collections.ts'
import type { Cluster } from './cluster.ts'
import { usualHooks as hooks } from './cluster.ts'
import { leasehold, until } from './programs.ts'

const apiVersion = 'leasehold.dev/v1alpha1'

export const ours = (kind: string, name: string, spec: object = {}, metadata: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
})

export const member = (name: string, role = 'owner') => ({ kind: 'User', name, role })

/** A pod's spec that keeps the default Tier's rules. */
export const restricted = (container: object = {}, spec: object = {}) => ({
  securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  containers: [
    {
      name: 'app',
      image: 'registry.example.com/app:1',
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
      ...container,
    },
  ],
  ...spec,
})

export function tenantTools(cluster: Cluster) {
  const { client } = cluster
  return {
    /** Runs the built command with a person's own kubeconfig, and no terminal. */
    run: (user: string, ...args: string[]) => leasehold(args, { env: { KUBECONFIG: cluster.kubeconfigs[user] } }),
    async tenant(name: string, spec: object = {}, metadata: object = {}) {
      await cluster.apply(ours('Tenant', name, spec, metadata))
      return cluster.reaches(Tenant, { name })
    },
    /** A new namespace takes a moment to get its service account. */
    pod: (namespace: string, name: string, spec: object) =>
      until(`Pod ${name}`, () =>
        client.create(Pod, { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace }, spec } as any),
      ),
    namespace: (name: string, metadata: object = {}) =>
      cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } }),
  }
}

/** Every object that carries a hook's label. */
export async function children({ client }: Cluster) {
  const lists = hooks.flatMap((hook) =>
    hook.behaviour.children.map(async ({ kind }) =>
      (await client.list(kind, { labelSelector: hook.label })).map((object: any) => ({ kind, object })),
    ),
  )
  return (await Promise.all(lists)).flat().filter(({ object }) => !isTerminating(object))
}

/** Leaves what a restore from backup does: parents with new UIDs and no status, and children with no owners. */
export async function restore(cluster: Cluster) {
  const { client } = cluster
  await cluster.controller.stop()
  await inParallel(await children(cluster), ({ kind, object }) =>
    client.patch(kind, object.metadata, { metadata: { ownerReferences: null, managedFields: [{}] } }),
  )
  for (const kind of hooks.map((hook) => hook.parent)) {
    await inParallel(await client.list(kind), async ({ metadata, spec }) => {
      const { name, namespace, labels, annotations } = metadata
      await client.patch(kind, metadata, { metadata: { finalizers: null } })
      await client.delete(kind, metadata)
      await cluster.gone(kind, metadata)
      await client.create(kind, ours(kind.kind, name, spec as object, { namespace, labels, annotations }))
    })
  }
  cluster.controller.start()
}
