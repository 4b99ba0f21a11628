import type { Hook, Kind, KubeObject } from 'leasehold/sdk'
import { controllerName, INSTANCE_LABEL, type Instance, parentSelector } from './instance.ts'

export type CompositeController = KubeObject & { spec: { endpointConfigs: object[]; [field: string]: unknown } }
export const CompositeController: Kind<CompositeController> = {
  apiVersion: 'metacontroller.k8s.io/v1alpha1',
  kind: 'CompositeController',
  plural: 'compositecontrollers',
  namespaced: false,
}

export { DEFAULT_HOOK_URL } from './hook-url.ts'

/** Related objects sometimes fail to wake their parents, so each is looked at this often in any case. */
const RESYNC_SECONDS = 1800

function resource({ apiVersion, plural }: Kind) {
  return { apiVersion, resource: plural }
}

/** A finalizer makes deletion wait for us, so a parent has one only when there is something to wait for. */
function finalizes({ behaviour: { children, finalize } }: Hook): boolean {
  return finalize !== undefined || children.some((child) => child.keep)
}

export function phasesOf(hook: Hook): string[] {
  return ['customize', 'sync', ...(finalizes(hook) ? ['finalize'] : [])]
}

export function compositeController(hook: Hook, url: string, instance: Instance = 'stable'): CompositeController {
  const webhook = (phase: string) => ({ version: 'v2', webhook: { url: `${url}/${hook.name}/${phase}` } })
  // Kustomize fails on a field that is absent, so overlays select by this label before they change a finalize URL.
  const labels = { [INSTANCE_LABEL]: instance, ...(finalizes(hook) && { 'leasehold.dev/finalizes': 'true' }) }
  return {
    apiVersion: CompositeController.apiVersion,
    kind: CompositeController.kind,
    metadata: { name: controllerName(hook, instance), labels },
    spec: {
      generateSelector: true,
      resyncPeriodSeconds: RESYNC_SECONDS,
      parentResource: { ...resource(hook.parent), labelSelector: parentSelector(instance) },
      childResources: hook.behaviour.children.map(({ kind, update = 'InPlace' }) => ({
        ...resource(kind),
        updateStrategy: { method: update },
      })),
      hooks: Object.fromEntries(phasesOf(hook).map((phase) => [phase, webhook(phase)])),
      // It sets nothing. Overlays put credentials here, and components copy the field, which must therefore exist.
      endpointConfigs: [{ host: new URL(url).host }],
    },
  }
}
