import { isDeepStrictEqual } from 'node:util'
import { type Client, pathOf } from '../../client/client.ts'
import type { KubeObject } from '../../sdk/objects.ts'
import { converts, versionOf } from './crd-changes.ts'
import { decode } from './decode.ts'
import { judgeBy, Unjudged } from './judge.ts'
import { type Change, type Crd, type CrdVersion, PROSE, type Schema, schemaOf } from './types.ts'

const PAGE_SIZE = 250
/** A request may have 3 MiB, and a large schema takes one of them. */
const BATCH_BYTES = 1024 * 1024
/** The search ends there: the upgrade is refused either way. */
const MOST_NAMED = 3

interface Passage {
  from: CrdVersion
  to: CrdVersion
}

/** The existing objects that the new CRD would leave invalid, or would drop a field of. */
export async function objectChanges(client: Client, live: Crd, next: Crd): Promise<Change[]> {
  const changes: Change[] = []
  for (const passage of passages(live, next)) {
    const about = { check: 'existingObjects', severity: 'fatal', version: passage.to.name } as const
    try {
      for await (const what of harmed(client, live, passage)) {
        if (changes.push({ ...about, what }) === MOST_NAMED) return changes
      }
    } catch (error) {
      if (!(error instanceof Unjudged)) throw error
      changes.push({ ...about, what: `has objects that could not be judged: ${error.message}` })
    }
  }
  return changes
}

/** Each served version into its own new schema, and what is stored into the version that will store it. */
function passages(live: Crd, next: Crd): Passage[] {
  const served = live.spec.versions.filter((version) => version.served)
  const all = served.flatMap((from) => {
    const to = versionOf(next, from.name)
    return to && (to.served || to.storage || from.storage) ? { from, to } : []
  })
  const from = served.find(({ storage }) => storage) ?? served[0]
  const to = next.spec.versions.find(({ storage }) => storage)
  const wasStorage = to && versionOf(live, to.name)?.storage && versionOf(live, to.name)?.served
  if (from && to && from.name !== to.name && !wasStorage && !converts(next)) all.push({ from, to })
  return all.filter(({ from, to }) => !isDeepStrictEqual(withoutProse(schemaOf(from)), withoutProse(schemaOf(to))))
}

function withoutProse(schema: Schema): unknown {
  // A field may itself be called `description`, but then its value is a schema.
  return JSON.parse(
    JSON.stringify(schema, (key, value) => (PROSE.includes(key) && typeof value === 'string' ? undefined : value)),
  )
}

async function* harmed(client: Client, live: Crd, { from, to }: Passage): AsyncGenerator<string> {
  const [faultsBefore, faultsAfter] = [from, to].map((version) => {
    const judge = judgeBy(client, schemaOf(version))
    return async (objects: KubeObject[]) => {
      const apiVersion = `${live.spec.group}/${version.name}`
      const decoded = objects.map((object) => decode({ ...object, apiVersion }, schemaOf(version), schemaOf(from)))
      return [...decoded.flatMap(({ faults }) => faults), ...(await judge(decoded.map(({ value }) => value)))]
    }
  }) as [Faults, Faults]

  // The server stops at the first kind of fault in a batch, so a faulty one is halved until each object has its answer.
  async function* search(objects: KubeObject[]): AsyncGenerator<string> {
    const faults = await faultsAfter(objects)
    if (faults.length === 0) return
    if (objects.length > 1) {
      yield* search(objects.slice(0, objects.length >> 1))
      yield* search(objects.slice(objects.length >> 1))
      return
    }
    // What is wrong already is not the upgrade's doing.
    const known = await faultsBefore(objects)
    const fresh = [...new Set(faults.filter((fault) => !known.includes(fault)))]
    const { namespace, name } = (objects[0] as KubeObject).metadata
    const who = `${live.spec.names.kind} ${namespace ? `${namespace}/` : ''}${name}`
    if (fresh.length > 0) yield `does not fit ${who}: ${fresh.slice(0, MOST_NAMED).join(', ')}`
  }

  for await (const batch of batches(client, live, from)) yield* search(batch)
}

type Faults = (objects: KubeObject[]) => Promise<string[]>

/** A page at a time, so that memory does not grow with the number of objects. */
async function* batches(client: Client, { spec }: Crd, version: CrdVersion): AsyncGenerator<KubeObject[]> {
  const path = pathOf({ ...spec.names, apiVersion: `${spec.group}/${version.name}`, namespaced: false })
  let token: string | undefined
  do {
    const query = { limit: PAGE_SIZE, continue: token }
    const page = await client.request<{ items: KubeObject[]; metadata: { continue?: string } }>({ path, query })
    let batch: KubeObject[] = []
    let bytes = 0
    for (const item of page.items) {
      // A schema sees no other metadata, and annotations can repeat the whole object.
      const { name, namespace, generateName } = item.metadata
      const object = { ...item, metadata: { name, namespace, generateName } }
      const size = Buffer.byteLength(JSON.stringify(object))
      if (batch.length > 0 && bytes + size > BATCH_BYTES) {
        yield batch
        ;[batch, bytes] = [[], 0]
      }
      batch.push(object)
      bytes += size
    }
    if (batch.length > 0) yield batch
    token = page.metadata.continue || undefined
  } while (token)
}
