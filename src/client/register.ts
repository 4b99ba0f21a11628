import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { CompositeController, compositeController } from '../manifests/composite-controller.ts'
import { CustomResourceDefinition, crdName, kindsOf } from '../manifests/crd.ts'
import { controllerName, type Instance } from '../manifests/instance.ts'
import { ClusterRole, describe, type Hook, type Kind, type KubeObject } from '../sdk/index.ts'
import type { Client } from './client.ts'

// kubectl cannot apply a kind and its objects in one step, so the install's own pod adds those objects.

export interface Registration {
  /** Every hook of this version. */
  hooks: readonly Hook[]
  /** The optional ones that are being enabled. Those that are registered already stay so. */
  enabled: readonly Hook[]
  url: string
  instance: Instance
}

/** The garbage collector removes the canary's controllers with this role, which its overlay brings. */
export const CANARY_ROLE = 'leasehold-canary'
const FIELD_MANAGER = 'leasehold-register'

async function ownerIn(client: Client, kind: Kind, name: string): Promise<OwnerReference> {
  const { uid = '' } = (await client.get(kind, { name })).metadata
  return { apiVersion: kind.apiVersion, kind: kind.kind, name, uid }
}

/** Someone who has written to its spec has made it theirs, and an upgrade leaves it alone. */
function isUntouched({ metadata }: KubeObject): boolean {
  const writers = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => fieldsV1 && 'f:spec' in fieldsV1)
  return writers.length > 0 && writers.every(({ manager }) => manager === FIELD_MANAGER)
}

/** A deleted default stays deleted: ours may allow more than the one that it would silently replace. */
async function applyDefaults(client: Client, kinds: Kind[], isFirstTime: boolean): Promise<KubeObject[]> {
  const applied: KubeObject[] = []
  for (const kind of kinds) {
    for (const object of kind.shipped ?? []) {
      const stored = await client.find(kind, object.metadata)
      if (stored ? isUntouched(stored) : isFirstTime) {
        applied.push(await client.apply(kind, object, { fieldManager: FIELD_MANAGER }))
      }
    }
  }
  return applied
}

async function registerHook(client: Client, hook: Hook, { hooks, enabled, url, instance }: Registration) {
  const stable = await client.find(CompositeController, { name: controllerName(hook, 'stable') })
  if (!stable && !enabled.includes(hook)) return []
  const controller = compositeController(hook, url, instance)
  // A shared Metacontroller shows the canary the same credentials.
  controller.spec.endpointConfigs = controller.spec.endpointConfigs.map((config) => ({
    ...stable?.spec.endpointConfigs?.[0],
    ...config,
  }))
  const isStable = instance === 'stable'
  controller.metadata.ownerReferences = [
    await (isStable
      ? ownerIn(client, CustomResourceDefinition, crdName(hook.parent))
      : ownerIn(client, ClusterRole, CANARY_ROLE)),
  ]
  // Defaults go first, since the controller is the record that they were made.
  const defaults = isStable ? await applyDefaults(client, kindsOf(hook, hooks), !stable) : []
  return [
    ...defaults,
    await client.apply(CompositeController, controller, { force: true, fieldManager: FIELD_MANAGER }),
  ]
}

/** Applies this version's CompositeControllers and untouched defaults, and names them. It is safe to repeat. */
export async function register(client: Client, registration: Registration): Promise<string[]> {
  const applied: KubeObject[] = []
  for (const hook of registration.hooks) applied.push(...(await registerHook(client, hook, registration)))
  return applied.map(describe)
}
