import { describe, digest, listSome } from 'leasehold/sdk'
import { PACKAGE_LABEL, type PackageVersion, sorted, TENANT_ACCOUNT } from '../../hooks/addon/index.ts'
import { apiOf, type Discovery, kindsOfCrd } from './discovery.ts'
import { annotate, hookOf, idOf, is, isCrd, isSecret, type Manifest, POLICY_ANNOTATION, valuesAt } from './manifest.ts'
import { Refusal } from './refusal.ts'

/** On a CRD: the version of its Package that last changed it, and a fingerprint of what that rendered. */
export const CRD_VERSION_ANNOTATION = 'leasehold.dev/package-version'
export const CRD_RENDERING_ANNOTATION = 'leasehold.dev/rendering'

const isTest = (object: Manifest) =>
  hookOf(object)
    ?.split(',')
    .every((hook) => hook.trim().startsWith('test'))

/** So that neither an upgrade, a rollback nor an uninstall takes data with it. */
function keepData(object: Manifest): void {
  if (is(object, '', 'PersistentVolumeClaim', 'PersistentVolume', 'Namespace'))
    annotate(object, POLICY_ANNOTATION, 'keep')
  const retention = is(object, 'apps', 'StatefulSet') && object.spec?.persistentVolumeClaimRetentionPolicy
  if (retention) retention.whenDeleted = 'Retain'
}

/** The API server would do the same, and a key that only `stringData` named could never be removed. */
function encodeSecret(secret: Manifest): void {
  const encoded = Object.entries(secret.stringData ?? {}).map(([key, value]) => [
    key,
    Buffer.from(`${value ?? ''}`).toString('base64'),
  ])
  secret.data = { ...secret.data, ...Object.fromEntries(encoded) }
  delete secret.stringData
}

/** Gives each object the namespace that it will be in, and drops the chart's tests. */
export async function shape(rendered: Manifest[], namespace: string, discovery: Discovery): Promise<Manifest[]> {
  const objects = rendered.filter((object) => !isTest(object))
  for (const kind of objects.filter(isCrd).flatMap(kindsOfCrd)) discovery.coming.set(apiOf(kind), kind)
  const seen = new Set<string>()
  for (const object of objects) {
    const kind = await discovery.kindOf(object)
    if (!kind)
      throw new Refusal(
        'ApiNotServed',
        `${describe(object)} is of ${object.apiVersion}, which this cluster does not serve`,
      )
    object.metadata.namespace = kind.namespaced ? object.metadata.namespace || namespace : undefined
    const id = `${idOf(object)} ${hookOf(object)}`
    if (seen.has(id)) throw new Refusal('ChartInvalid', `the chart renders ${describe(object)} twice`)
    seen.add(id)
    keepData(object)
    if (isSecret(object)) encodeSecret(object)
  }
  return objects
}

/** An Addon's chart stays in its namespace, and keeps off the account that installs it. */
export function confine(objects: Manifest[], namespace: string): void {
  const outside = objects.filter(({ metadata }) => metadata.namespace !== namespace).map(describe)
  if (outside.length > 0) {
    throw new Refusal(
      'RightsExceeded',
      `an Addon may make objects only in ${namespace}, but the chart has ${listSome(outside)}`,
    )
  }
  const borrower = objects.find((object) =>
    [...valuesAt(object, 'serviceAccountName'), ...valuesAt(object.subjects, 'name')].includes(TENANT_ACCOUNT),
  )
  if (borrower) throw new Refusal('RightsExceeded', `${describe(borrower)} would use the installer's own account`)
}

/** Marks a CRD as a Package's. Only what it declares is known to resolution, which keeps two owners apart. */
export function claimCrd(crd: Manifest, name: string, { version, provides = [] }: PackageVersion): void {
  const apis = kindsOfCrd(crd).map(apiOf)
  if (!apis.some((api) => provides.includes(api))) {
    throw new Refusal(
      'RightsExceeded',
      `the chart has ${describe(crd)}, but the Package does not list ${apis[0]} in provides`,
    )
  }
  delete crd.status
  annotate(crd, CRD_RENDERING_ANNOTATION, digest(sorted(crd), 32))
  annotate(crd, CRD_VERSION_ANNOTATION, version)
  crd.metadata.labels = { ...crd.metadata.labels, [PACKAGE_LABEL]: name }
}
