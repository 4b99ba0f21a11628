import { RelatedIndex } from '../files/related-index.ts'
import {
  CONTROLLER_UID,
  type CustomizeResponse,
  describe,
  type Kind,
  type KubeObject,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from '../sdk/index.ts'

export type Snapshot = ReadonlyMap<string, KubeObject>

export function keyOf(object: KubeObject): string {
  return `${describe(object)} ${object.apiVersion}`
}

export function parentUidOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[CONTROLLER_UID]
}

function groupsOf(object: KubeObject): string[] {
  const { uid, namespace } = object.metadata
  return [
    `uid ${uid}`,
    `parent ${parentUidOf(object)}`,
    `namespace ${namespace}`,
    `kind ${object.apiVersion} ${object.kind}`,
  ]
}

/** A cluster's objects, in memory. An object that changes is replaced, so a snapshot is a shallow copy. */
export class Model {
  readonly #objects = new Map<string, KubeObject>()
  readonly #groups = new Map<string, Map<string, KubeObject>>()
  readonly #related: RelatedIndex
  readonly #policies = new Map<string, KubeObject>()
  #made = 0

  constructor(relatedKinds: readonly Kind[], objects: Iterable<KubeObject>) {
    this.#related = new RelatedIndex(relatedKinds)
    for (const object of objects) this.put(object)
  }

  snapshot(): Snapshot {
    return new Map(this.#objects)
  }

  get(like: KubeObject): KubeObject | undefined {
    return this.#objects.get(keyOf(like))
  }

  /** Replaces its namesake. A new object gets a UID. */
  put(given: KubeObject): KubeObject {
    const uid = given.metadata.uid ?? `made-${++this.#made}`
    const object = Object.freeze({ ...given, metadata: { ...given.metadata, uid } })
    this.remove(object)
    const key = keyOf(object)
    this.#objects.set(key, object)
    for (const group of groupsOf(object))
      this.#groups.set(group, (this.#groups.get(group) ?? new Map()).set(key, object))
    this.#related.set(object)
    return object
  }

  remove(like: KubeObject): void {
    const object = this.get(like)
    if (!object) return
    const key = keyOf(object)
    this.#objects.delete(key)
    for (const group of groupsOf(object)) this.#groups.get(group)?.delete(key)
    this.#related.delete(object)
  }

  list({ apiVersion, kind }: Kind): KubeObject[] {
    return this.#group(`kind ${apiVersion} ${kind}`)
  }

  inNamespace(name: string): KubeObject[] {
    return this.#group(`namespace ${name}`)
  }

  childrenOf({ metadata }: KubeObject): KubeObject[] {
    return this.#group(`parent ${metadata.uid}`)
  }

  parentOf(child: KubeObject): KubeObject | undefined {
    return this.#group(`uid ${parentUidOf(child)}`)[0]
  }

  /** The admission policies that a hook waits for are taken to be there: they are installed with it. */
  related(wanted: CustomizeResponse): KubeObject[] {
    const policies = wanted.relatedResources.flatMap(({ resource, names = [] }) => {
      const kind = [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding].find(
        ({ plural }) => plural === resource,
      )
      return kind ? names.map((name) => this.#policy(kind, name)) : []
    })
    return [...policies, ...this.#related.select(wanted)]
  }

  #policy({ apiVersion, kind }: Kind, name: string): KubeObject {
    const policy = this.#policies.get(kind + name) ?? Object.freeze({ apiVersion, kind, metadata: { name } })
    this.#policies.set(kind + name, policy)
    return policy
  }

  #group(name: string): KubeObject[] {
    return [...(this.#groups.get(name)?.values() ?? [])]
  }
}
