import { describe, isKind, type Kind, type KubeObject } from './objects.ts'
import { type FieldPath, Stall } from './stall.ts'

/** Typed look-up by each object's own kind, namespace and name, so hook versions v1 and v2 read alike. */
export class ObjectSet {
  readonly #all: KubeObject[] = []
  /** By namespace, then name. Building one key from the parts would cost more than the rest of a sync. */
  readonly #namesakes = new Map<string, Map<string, KubeObject[]>>()
  readonly #defaultNamespace: string | undefined

  constructor(objects: Iterable<KubeObject> = [], defaultNamespace?: string) {
    this.#defaultNamespace = defaultNamespace
    for (const object of objects) this.add(object)
  }

  add(object: KubeObject): void {
    const { name, namespace = '' } = object.metadata
    const byName = this.#namesakes.get(namespace) ?? new Map<string, KubeObject[]>()
    const namesakes = byName.get(name)
    if (namesakes) namesakes.push(object)
    else this.#namesakes.set(namespace, byName.set(name, [object]))
    this.#all.push(object)
  }

  /** The member with the same identity as `object`. */
  match({ apiVersion, kind, metadata }: KubeObject): KubeObject | undefined {
    return this.#find(apiVersion, kind, metadata.name, metadata.namespace)
  }

  /** The namespace defaults to the parent's. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace = this.#defaultNamespace): T | undefined {
    const object = this.#find(kind.apiVersion, kind.kind, name, kind.namespaced ? namespace : undefined)
    return object && read(kind, object)
  }

  /** Like `get`, but stalls the parent with `<Kind>NotFound`. `path` is the parent's field that names the object. */
  require<T extends KubeObject>(kind: Kind<T>, name: string, path?: FieldPath): T {
    const object = this.get(kind, name)
    if (!object) throw new Stall(`${kind.kind}NotFound`, `${kind.kind} "${name}" does not exist`, path)
    return object
  }

  list<T extends KubeObject>(kind: Kind<T>): T[] {
    return this.#all.filter((object) => isKind(kind, object)).map((object) => read(kind, object))
  }

  #find(apiVersion: string, kind: string, name: string, namespace = ''): KubeObject | undefined {
    const namesakes = this.#namesakes.get(namespace)?.get(name)
    return namesakes?.find((object) => object.kind === kind && object.apiVersion === apiVersion)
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
