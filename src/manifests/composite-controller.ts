import type { Hook, Kind, KubeObject } from 'leasehold/sdk'

export const DEFAULT_HOOK_URL = 'https://127.0.0.1:8443'

/** Related objects sometimes fail to wake their parents, so each is looked at this often in any case. */
const RESYNC_SECONDS = 1800

function resource({ apiVersion, plural }: Kind) {
  return { apiVersion, resource: plural }
}

export function compositeController(hook: Hook, url: string): KubeObject & { spec: object } {
  const { children, finalize } = hook.behaviour
  const webhook = (phase: string) => ({ version: 'v2', webhook: { url: `${url}/${hook.name}/${phase}` } })
  // A finalizer makes deletion wait for us, so a parent has one only when there is something to wait for.
  const finalizes = finalize !== undefined || children.some((child) => child.keep)
  return {
    apiVersion: 'metacontroller.k8s.io/v1alpha1',
    kind: 'CompositeController',
    metadata: { name: hook.installName, labels: { 'leasehold.dev/instance': 'stable' } },
    spec: {
      generateSelector: true,
      resyncPeriodSeconds: RESYNC_SECONDS,
      parentResource: resource(hook.parent),
      childResources: children.map(({ kind, update = 'InPlace' }) => ({
        ...resource(kind),
        updateStrategy: { method: update },
      })),
      hooks: {
        customize: webhook('customize'),
        sync: webhook('sync'),
        ...(finalizes && { finalize: webhook('finalize') }),
      },
    },
  }
}
