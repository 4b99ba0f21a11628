import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { findFiles, readDocuments } from '../../files/index.ts'
import { describe, isRecord, type Kind, type KubeObject } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { inParallel } from '../tenants/collections.ts'
import { discover } from './kinds.ts'

export interface Installed {
  kind: Kind
  object: KubeObject
}

const MANIFESTS = fileURLToPath(new URL('manifests', import.meta.resolve('leasehold/package.json')))

function isObject(value: unknown): value is KubeObject {
  return isRecord(value) && typeof value.apiVersion === 'string' && isRecord(value.metadata)
}

/** The objects in one file of the package's manifests. */
export async function shippedIn(path: string): Promise<KubeObject[]> {
  return (await readDocuments(resolve(MANIFESTS, path))).map(({ value }) => value).filter(isObject)
}

/** Every object that an overlay or component of this version can install. */
async function shipped(): Promise<KubeObject[]> {
  const folders = ['crds', 'base', 'components', 'overlays'].map((folder) => findFiles(join(MANIFESTS, folder)))
  const objects: KubeObject[] = []
  for (const file of (await Promise.all(folders)).flat()) {
    const folder = basename(dirname(file))
    // The canary's overlays put a suffix on their own objects, and on the ones that they borrow.
    const suffixes = folder.endsWith('canary') ? ['-canary'] : folder === 'deployment' ? ['', '-canary'] : ['']
    for (const object of await shippedIn(file)) {
      const { name, namespace } = object.metadata
      objects.push(...suffixes.map((suffix) => ({ ...object, metadata: { name: name + suffix, namespace } })))
    }
  }
  return [...new Map(objects.map((object) => [describe(object), object])).values()]
}

/** Those of them that the cluster has. Going by exact names, it never takes someone else's object for ours. */
export async function inventory(client: Client): Promise<Installed[]> {
  const objects = await shipped()
  const versions = new Set(objects.map(({ apiVersion }) => apiVersion))
  const kinds = (await inParallel(versions, (apiVersion) => discover(client, apiVersion))).flat()
  const found = await inParallel(objects, async ({ apiVersion, kind: name, metadata }) => {
    const kind = kinds.find((each) => each.apiVersion === apiVersion && each.kind === name)
    const object = kind && (await client.find(kind, metadata))
    return object ? [{ kind, object }] : []
  })
  return found.flat()
}
