import { CompositeController } from '../../../manifests/composite-controller.ts'
import { CustomResourceDefinition } from '../../../manifests/crd.ts'
import { manifestObjects } from '../../../manifests/files.ts'
import { DEFAULT_HOOK_URL } from '../../../manifests/hook-url.ts'
import {
  ClusterRole,
  ClusterRoleBinding,
  describe,
  isApplied,
  isKind,
  type Kind,
  type KubeObject,
  listSome,
  RoleBinding,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from '../../../sdk/index.ts'
import { byName, inParallel } from '../../tenants/collections.ts'
import { shippedIn } from '../inventory.ts'
import { listIfServed, SYSTEM_NAMESPACE } from '../kinds.ts'
import { type Finding, fault, orOk, REAPPLY } from './finding.ts'
import type { Survey } from './survey.ts'

type Specified = KubeObject & { spec?: Record<string, unknown> }
type Selectors = {
  namespaceSelector?: object
  objectSelector?: object
  excludeResourceRules?: unknown
  resourceRules?: unknown
}

function wanted({ enabled }: Survey, kind: Kind): Specified[] {
  return manifestObjects(enabled, DEFAULT_HOOK_URL).filter((object) => isKind(kind, object))
}

/** A field that we never set can switch a policy off as well as a changed one. */
function narrowings({ spec = {} }: Specified): string {
  const match = (spec.matchConstraints ?? spec.matchResources ?? {}) as Selectors
  const given = [
    spec.matchConditions,
    match.namespaceSelector,
    match.objectSelector,
    match.excludeResourceRules,
    match.resourceRules,
  ]
  return given.map((value) => Object.values(value ?? {}).filter(Boolean).length).join()
}

function compare(desired: Specified[], stored: (Specified | undefined)[], consequence: string): Finding[] {
  const missing = desired.filter((_, index) => !stored[index])
  const changed = desired.filter((object, index) => {
    const found = stored[index]
    return found && !(isApplied(object, found) && narrowings(object) === narrowings(found))
  })
  const names = (objects: KubeObject[]) => listSome(objects.map(describe), 5)
  return [
    ...(missing.length > 0 ? [fault(`missing: ${names(missing)}. ${consequence}`, REAPPLY)] : []),
    ...(changed.length > 0 ? [fault(`edited, or of another version: ${names(changed)}`, REAPPLY)] : []),
  ]
}

export async function crds(survey: Survey): Promise<Finding[]> {
  const desired = wanted(survey, CustomResourceDefinition)
  const stored = await inParallel(desired, ({ metadata }) => survey.client.find(CustomResourceDefinition, metadata))
  return orOk(
    compare(desired, stored, 'Objects of that kind cannot be stored'),
    `${desired.length} are of this version`,
  )
}

export async function policies(survey: Survey): Promise<Finding[]> {
  const findings: Finding[] = []
  const isBundled = survey.accounts.some(({ namespace }) => namespace === SYSTEM_NAMESPACE)
  const confinement = isBundled ? await shippedIn('overlays/bundled/confinement.yaml') : []
  for (const kind of [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]) {
    const desired = [...wanted(survey, kind), ...confinement.filter((object) => isKind(kind, object))]
    const all = byName(await listIfServed(survey.client, kind))
    const stored = desired.map(({ metadata }) => all.get(metadata.name))
    findings.push(...compare(desired, stored, 'Those rules are not enforced, and new children may wait for them'))
  }
  return orOk(findings, 'all are bound, and of this version')
}

/** Those of members and Jobs. Metacontroller's own are judged by what they allow. */
export async function roles({ client, enabled }: Survey): Promise<Finding[]> {
  const installs = enabled.flatMap(({ behaviour }) => behaviour.installs ?? [])
  const desired = [ClusterRole, ClusterRoleBinding, RoleBinding].flatMap((kind: Kind) =>
    installs.filter((object) => isKind(kind, object)).map((object) => ({ kind, object })),
  )
  const stored = await inParallel(desired, ({ kind, object }) => client.find(kind, object.metadata))
  const findings = compare(
    desired.map(({ object }) => object),
    stored,
    'Members or Jobs lack those rights',
  )
  return orOk(findings, `${desired.length} roles and bindings for members are of this version`)
}

export async function controllers(survey: Survey): Promise<Finding[]> {
  // An overlay may change where they call, but not what they watch.
  const desired = wanted(survey, CompositeController).map(({ metadata: { name }, spec = {}, ...type }) => {
    const { parentResource, childResources, generateSelector } = spec
    return { ...type, metadata: { name }, spec: { parentResource, childResources, generateSelector } }
  })
  const all = byName(survey.controllers)
  const stored = desired.map(({ metadata }) => all.get(metadata.name))
  const findings: Finding[] = compare(desired, stored, 'Its parents are not served').map((finding) => ({
    ...finding,
    fix: `${REAPPLY}; if it is the bundled one, then run: kubectl rollout restart -n leasehold-system deployment/leasehold`,
  }))
  const selected = await inParallel(survey.metacontrollers, ({ flags }) =>
    listIfServed(survey.client, CompositeController, flags['target-label-selector']),
  )
  for (const controller of survey.controllers.filter(({ metadata }) => metadata.name.startsWith('leasehold-'))) {
    const served = selected.some((each) => each.some(({ metadata }) => metadata.name === controller.metadata.name))
    if (served || selected.length === 0) continue
    const fix = "label it to match a Metacontroller's --target-label-selector, or delete it"
    findings.push(fault(`no Metacontroller selects ${describe(controller)}`, fix))
  }
  return orOk(findings, `${desired.length} are of this version`)
}
