import type * as Apps from 'kubernetes-types/apps/v1.js'
import type * as Core from 'kubernetes-types/core/v1.js'
import type { Kind, KubeObject, Stored } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'

export const SYSTEM_NAMESPACE = 'leasehold-system'

export type Deployment = Stored<Apps.Deployment>
export type Secret = Stored<Core.Secret>
export const Secret: Kind<Secret> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true }

export const Lease: Kind<KubeObject & { spec?: { renewTime?: string } }> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
}

/** The kinds of one API version, as the cluster lists them. None when it does not serve that version. */
export async function discover(client: Client, apiVersion: string): Promise<Kind[]> {
  type Discovery = { resources: { name: string; kind: string; namespaced: boolean }[] }
  const path = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`
  const { resources = [] } = (await client.request<Discovery>({ path }).catch(ignoring(404))) ?? {}
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }))
}

/** Every object of a kind, or none when its CRD is not installed. */
export async function listIfServed<T extends KubeObject>(client: Client, kind: Kind<T>, labelSelector?: string) {
  return (await client.list(kind, { labelSelector }).catch(ignoring(404))) ?? []
}

/** How many objects there are, for the price of the first one's metadata. */
export async function countOf(client: Client, plural: string, namespace?: string): Promise<number> {
  type Page = { items: unknown[] | null; metadata: { remainingItemCount?: number } }
  const { items, metadata } = await client.request<Page>({
    path: `/api/v1${namespace ? `/namespaces/${namespace}` : ''}/${plural}`,
    query: { limit: 1 },
    accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
  })
  return (items?.length ?? 0) + (metadata.remainingItemCount ?? 0)
}
