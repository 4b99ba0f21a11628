import { type Hook, type KubeObject, LAST_APPLIED, standIns, sync, toObjectMaps } from 'leasehold/sdk'

export const NOW = new Date('2030-01-01T12:00:00Z')

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value) for (const inner of Object.values(Object.freeze(value))) frozen(inner)
  return value
}

/** A hook request from a cluster that has the base install and `related`. A hook that changes its input throws. */
export function requestFor(hook: Hook, parent: any, children: any[] = [], related: any[] = []) {
  return frozen({ parent, children: toObjectMaps(children), related: toObjectMaps([...standIns(hook), ...related]) })
}

/** A desired child as dynamic-apply stores it, with the status of a healthy one. */
export function stored(hook: Hook, child: any): any {
  const kind = hook.behaviour.children.find((rule) => rule.kind.kind === child.kind)?.kind
  const annotations = { ...child.metadata.annotations, [LAST_APPLIED]: JSON.stringify(child) }
  return {
    ...structuredClone(child),
    metadata: { ...child.metadata, annotations },
    status: kind?.settledStatus?.(child),
  }
}

/** The stored children of a parent that has come to rest. */
export function settledChildren(hook: Hook, parent: any, related: any[] = [], from: any[] = []): any[] {
  let children = from
  for (let round = 0; round < 8; round++) {
    children = sync(hook, requestFor(hook, parent, children, related), NOW).response.children.map((child) =>
      stored(hook, child),
    )
  }
  return children
}

export function names(objects: KubeObject[]): string[] {
  return objects.map(({ kind, metadata }) => [kind, metadata.namespace, metadata.name].filter(Boolean).join(' ')).sort()
}

export function find(objects: KubeObject[], kind: string, namespace?: string): any {
  return objects.find(
    (object) =>
      object.kind === kind && (!namespace || (object.metadata.namespace ?? object.metadata.name) === namespace),
  )
}
