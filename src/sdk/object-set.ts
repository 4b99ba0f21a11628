import { describe, isKind, type Kind, type KubeObject } from './objects.ts'
import { type FieldPath, Stall } from './stall.ts'

const NO_OBJECTS: ReadonlyMap<string, KubeObject> = new Map()

function keyOf(name: string, namespace: string | undefined): string {
  return namespace ? `${namespace}/${name}` : name
}

/** Typed look-up by each object's own kind, namespace and name, so hook versions v1 and v2 read alike. */
export class ObjectSet {
  readonly #byKind = new Map<string, Map<string, KubeObject>>()
  readonly #defaultNamespace: string | undefined

  constructor(objects: Iterable<KubeObject> = [], defaultNamespace?: string) {
    this.#defaultNamespace = defaultNamespace
    for (const object of objects) this.add(object)
  }

  add(object: KubeObject): void {
    const key = keyOf(object.metadata.name, object.metadata.namespace)
    const sameKind = this.#byKind.get(object.kind) ?? new Map<string, KubeObject>()
    // Two API groups rarely share a kind's name, so only then does the key carry the group.
    const clash = sameKind.has(key) && sameKind.get(key)?.apiVersion !== object.apiVersion
    this.#byKind.set(object.kind, sameKind.set(clash ? `${key} ${object.apiVersion}` : key, object))
  }

  /** The member with the same identity as `object`. */
  match({ apiVersion, kind, metadata }: KubeObject): KubeObject | undefined {
    return this.#find(apiVersion, kind, keyOf(metadata.name, metadata.namespace))
  }

  /** The namespace defaults to the parent's. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace = this.#defaultNamespace): T | undefined {
    const object = this.#find(kind.apiVersion, kind.kind, keyOf(name, kind.namespaced ? namespace : undefined))
    return object && read(kind, object)
  }

  /** Like `get`, but stalls the parent with `<Kind>NotFound`. `path` is the parent's field that names the object. */
  require<T extends KubeObject>(kind: Kind<T>, name: string, path?: FieldPath): T {
    const object = this.get(kind, name)
    if (!object) throw new Stall(`${kind.kind}NotFound`, `${kind.kind} "${name}" does not exist`, path)
    return object
  }

  list<T extends KubeObject>(kind: Kind<T>): T[] {
    const objects: T[] = []
    for (const object of (this.#byKind.get(kind.kind) ?? NO_OBJECTS).values()) {
      if (isKind(kind, object)) objects.push(read(kind, object))
    }
    return objects
  }

  #find(apiVersion: string, kind: string, key: string): KubeObject | undefined {
    const sameKind = this.#byKind.get(kind) ?? NO_OBJECTS
    const object = sameKind.get(key)
    return !object || object.apiVersion === apiVersion ? object : sameKind.get(`${key} ${apiVersion}`)
  }
}

function read<T extends KubeObject>(kind: Kind<T>, object: KubeObject): T {
  try {
    return kind.read ? kind.read(object) : (object as T)
  } catch (error) {
    // The path is in the related object, so it must not be taken for one of the parent's.
    if (error instanceof Stall) throw new Stall(`${kind.kind}Invalid`, `${describe(object)}: ${error.message}`)
    throw error
  }
}
