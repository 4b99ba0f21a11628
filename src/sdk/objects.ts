import type { ObjectMeta } from 'kubernetes-types/meta/v1.js'

export type Metadata = ObjectMeta & { name: string }

export interface KubeObject {
  apiVersion: string
  kind: string
  metadata: Metadata
}

/** A Kubernetes type with the fields that every stored object has made required. */
export type Stored<T> = Omit<T, keyof KubeObject> & KubeObject

/** Names a kind of object, and carries its TypeScript type. */
export interface Kind<T extends KubeObject = KubeObject> {
  apiVersion: string
  kind: string
  plural: string
  namespaced: boolean
  /** Checks an object and fills in its defaults. Throws a `Stall` when it is invalid. */
  read?(object: KubeObject): T
  /** The status that the cluster gives a healthy object. Only rendering uses it. */
  settledStatus?(object: T): object
  /** Objects of this kind that the base install ships. */
  shipped?: readonly KubeObject[]
}

export function apiGroup({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')))
}

export function isKind<T extends KubeObject>(kind: Kind<T>, object: KubeObject): object is T {
  return object.kind === kind.kind && object.apiVersion === kind.apiVersion
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined
}

/** The first two fields of an object of this kind. */
export function typeOf({ apiVersion, kind }: Kind): Pick<KubeObject, 'apiVersion' | 'kind'> {
  return { apiVersion, kind }
}

/** A new object of this kind. */
export function build<T extends KubeObject>(kind: Kind<T>, fields: Omit<NoInfer<T>, 'apiVersion' | 'kind'>): T {
  return Object.assign(typeOf(kind), fields) as T
}

/** `{ ...base, ...over }`. On Node 20 that syntax is many times slower when `over` brings new keys. */
export function merged<A extends object, B extends object>(base: A | undefined, over: B | undefined): A & B {
  return Object.assign({}, base, over)
}

/** How messages name an object: `ResourceQuota payments/leasehold`. */
export function describe({ kind, metadata: { namespace, name } }: Omit<KubeObject, 'apiVersion'>): string {
  return namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`
}

/** Keeps a message short however many things it names. */
export function listSome(items: readonly string[], most = 3): string {
  const named = items.slice(0, most).join(', ')
  return items.length > most ? `${named} and ${items.length - most} more` : named
}
