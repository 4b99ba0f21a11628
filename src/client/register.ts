import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { CompositeController, compositeController } from '../manifests/composite-controller.ts'
import { CustomResourceDefinition, crdName, kindsOf } from '../manifests/crd.ts'
import type { Instance } from '../manifests/instance.ts'
import { ClusterRole, describe, findCondition, type Hook, type Kind, type KubeObject } from '../sdk/index.ts'
import type { Client } from './client.ts'
import { ignoring } from './errors.ts'
import { byName } from './tenants/collections.ts'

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

/** An uninstall removes the controllers, but not the parents that they served. */
async function hasBeenInUse(client: Client, kind: Kind, hooks: readonly Hook[]): Promise<boolean> {
  const users = hooks.filter(({ behaviour }) => behaviour.related?.some((rule) => rule.kind.kind === kind.kind))
  const parents = await Promise.all(users.map(({ parent }) => client.list(parent).catch(ignoring(403, 404))))
  return parents.flat().some((parent) => findCondition(parent?.status, 'Ready'))
}

/** A deleted default stays deleted: ours may allow more than the one that it would silently replace. */
async function applyDefaults(client: Client, hook: Hook, hooks: readonly Hook[], isRegistered: boolean) {
  const applied: KubeObject[] = []
  for (const kind of kindsOf(hook, hooks)) {
    for (const object of kind.shipped) {
      const stored = await client.find(kind, object.metadata)
      const isOurs = stored ? isUntouched(stored) : !isRegistered && !(await hasBeenInUse(client, kind, hooks))
      if (isOurs) applied.push(await client.apply(kind, object, { fieldManager: FIELD_MANAGER }))
    }
  }
  return applied
}

async function applyController(
  client: Client,
  hook: Hook,
  stable: CompositeController | undefined,
  { url, instance }: Registration,
) {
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
  return client.apply(CompositeController, controller, { force: true, fieldManager: FIELD_MANAGER })
}

/** Applies this version's CompositeControllers and untouched defaults, and names them. It is safe to repeat. */
export async function register(client: Client, registration: Registration): Promise<string[]> {
  const { hooks, enabled, instance } = registration
  const stable = byName(await client.list(CompositeController))
  const wanted = hooks.filter((hook) => stable.has(hook.installName) || enabled.includes(hook))
  const applied: KubeObject[] = []
  // All defaults go first: once a controller runs, its parents no longer look new.
  for (const hook of instance === 'stable' ? wanted : []) {
    applied.push(...(await applyDefaults(client, hook, hooks, stable.has(hook.installName))))
  }
  for (const hook of wanted)
    applied.push(await applyController(client, hook, stable.get(hook.installName), registration))
  return applied.map(describe)
}
