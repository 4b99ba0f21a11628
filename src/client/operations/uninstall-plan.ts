import { CompositeController } from '../../manifests/composite-controller.ts'
import { CustomResourceDefinition } from '../../manifests/crd.ts'
import { manifestObjects } from '../../manifests/files.ts'
import { DEFAULT_HOOK_URL } from '../../manifests/hook-url.ts'
import { INSTANCE_LABEL } from '../../manifests/instance.ts'
import { metacontrollerCrds } from '../../manifests/metacontroller-crds.ts'
import { controllerRoles, hookRole } from '../../manifests/rbac.ts'
import { describe, type Hook, isApplied, isKind, type Kind, Namespace } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { type Installed, inventory } from './inventory.ts'
import { countOf, discover, listIfServed } from './kinds.ts'

export interface UninstallPlan {
  /** What runs. It stops first, or it would put the finalizers back. */
  programs: Installed[]
  controllers: CompositeController[]
  /** The kinds whose objects may carry those controllers' finalizers. */
  parentKinds: Kind[]
  /** Accounts and their rights, and last the policies that confine them. */
  machinery: Installed[]
  /** Removed unless they hold a Secret, a claim or someone's account. */
  namespaces: Installed[]
  /** What lets members work on, guarded: CRDs, defaults, member roles and admission policies. */
  guards: Installed[]
  /** What would put the install back. */
  gitOwner: string | undefined
}

const PROGRAM_KINDS = ['Deployment', 'CronJob']

/** Only the bundled install's own have this open schema. Another Metacontroller's may serve other people. */
async function ownMetacontrollerCrds(client: Client, installed: Installed[], ours: CompositeController[]) {
  const own = installed.filter(({ object }) => metacontrollerCrds.some((crd) => isApplied(crd, object)))
  const decorators = { ...CompositeController, kind: 'DecoratorController', plural: 'decoratorcontrollers' }
  const all = await Promise.all([CompositeController, decorators].map((kind) => listIfServed(client, kind)))
  return all.flat().length === ours.length ? own : []
}

/** Ours, and other people's hooks that our server serves. */
async function servedByUs(client: Client): Promise<CompositeController[]> {
  const labelled = await listIfServed(client, CompositeController, INSTANCE_LABEL)
  const hostOf = ({ spec }: CompositeController) => (spec.endpointConfigs?.[0] as { host?: string } | undefined)?.host
  const hosts = labelled.filter(({ metadata }) => metadata.name.startsWith('leasehold-')).map(hostOf)
  return labelled.filter((controller) => hosts.includes(hostOf(controller)))
}

async function parentKindsOf(client: Client, hooks: readonly Hook[], controllers: CompositeController[]) {
  const kinds = new Map<string, Kind>(hooks.map(({ parent }) => [`${parent.apiVersion} ${parent.plural}`, parent]))
  for (const { spec } of controllers) {
    const { apiVersion, resource } = spec.parentResource as { apiVersion: string; resource: string }
    if (kinds.has(`${apiVersion} ${resource}`)) continue
    const kind = (await discover(client, apiVersion)).find(({ plural }) => plural === resource)
    if (kind) kinds.set(`${apiVersion} ${resource}`, kind)
  }
  return [...kinds.values()]
}

export async function holdsData(client: Client, namespace: string): Promise<boolean> {
  const inAnEmptyOne = { secrets: 0, persistentvolumeclaims: 0, serviceaccounts: 1 }
  const extra = Object.entries(inAnEmptyOne).map(
    async ([plural, count]) => (await countOf(client, plural, namespace)) > count,
  )
  return (await Promise.all(extra)).includes(true)
}

export async function planUninstall(client: Client, hooks: readonly Hook[]): Promise<UninstallPlan> {
  const [installed, controllers] = await Promise.all([inventory(client), servedByUs(client)])
  const forTheController = new Set([...controllerRoles, ...hooks.map(hookRole)].map(describe))
  const generated = new Set(manifestObjects(hooks, DEFAULT_HOOK_URL).map(describe))
  const plan: UninstallPlan = {
    programs: [],
    controllers,
    parentKinds: await parentKindsOf(client, hooks, controllers),
    machinery: [],
    namespaces: [],
    guards: [],
    gitOwner: installed
      .map(({ kind, object }) => (kind.kind === CustomResourceDefinition.kind ? gitOwnerOf(object) : undefined))
      .find(Boolean),
  }
  for (const item of installed) {
    const { object } = item
    if (PROGRAM_KINDS.includes(object.kind)) plan.programs.push(item)
    else if (isKind(Namespace, object)) plan.namespaces.push(item)
    else if (isKind(CompositeController, item.object)) continue
    else if (generated.has(describe(object)) && !forTheController.has(describe(object))) plan.guards.push(item)
    else if (!isKind(CustomResourceDefinition, item.object)) plan.machinery.push(item)
  }
  const isPolicy = ({ object }: Installed) => Number(object.kind.startsWith('ValidatingAdmissionPolicy'))
  plan.machinery.sort((a, b) => isPolicy(a) - isPolicy(b))
  plan.machinery.push(...(await ownMetacontrollerCrds(client, installed, controllers)))
  return plan
}
