import { digest, type FieldPath, isRecord, Stall } from 'leasehold/sdk'
import { isClusterWide, REPLAN_ANNOTATION, REQUIRED_BY_ANNOTATION } from './names.ts'
import type { Package, PackageVersion } from './package.ts'
import type { AnyAddon } from './schema.ts'

// What goes into a release. The hook and the installer each work it out from the objects that they read.

/** With its keys in order, since an object's order depends on who last wrote it down. */
export function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted)
  if (!isRecord(value)) return value
  const keys = Object.keys(value).sort()
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]))
}

/** Changes with anything that changes what is rendered. It fits a label. */
export function inputsOf({ metadata, spec }: AnyAddon, version: PackageVersion): string {
  const { chart, values = {}, webhooks = [] } = version
  const replan = metadata.annotations?.[REPLAN_ANNOTATION] ?? ''
  const given = [values, webhooks, spec.values ?? {}, spec.valuesFrom ?? [], replan]
  return digest(sorted([spec.package, version.version, chart.digest, ...given]), 32)
}

/** The add-on's own part of the inputs, which can be worked out without the Package. */
export function settingsOf({ metadata, spec }: AnyAddon): string {
  return digest(sorted([spec.values ?? {}, spec.valuesFrom ?? [], metadata.annotations?.[REPLAN_ANNOTATION] ?? '']))
}

export function targetNamespaceOf(addon: AnyAddon, offered: Package): string {
  if (!isClusterWide(addon)) return addon.metadata.namespace as string
  return addon.spec.namespace ?? offered.spec.namespace ?? offered.metadata.name
}

/** The add-on that stands for a dependency once `dependant`'s plan has installed it. */
export function dependencyAddon(dependant: AnyAddon, name: string): AnyAddon {
  const { apiVersion, kind, metadata } = dependant
  const { approval, timeoutSeconds, serviceAccount, acceptCrdChanges } = dependant.spec
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: metadata.namespace, annotations: { [REQUIRED_BY_ANNOTATION]: metadata.name } },
    spec: {
      package: name,
      approval,
      timeoutSeconds,
      serviceAccount,
      acceptCrdChanges,
      uninstall: { volumes: 'Retain' },
    },
  }
}

function* leaves(value: unknown, path: string[]): Generator<string[]> {
  if (!isRecord(value)) yield path
  else for (const [key, inner] of Object.entries(value)) yield* leaves(inner, [...path, key])
}

/** Throws a Stall for a value that the Package keeps from tenants. Administrators may set any. */
export function checkSettable(addon: AnyAddon, { version, settable = [] }: PackageVersion): void {
  if (isClusterWide(addon)) return
  const allowed = settable.map((path) => path.split('.'))
  const check = (path: string[], field: FieldPath) => {
    if (allowed.some((steps) => steps.every((step, index) => step === path[index]))) return
    const offer = settable.length > 0 ? `only ${settable.join(', ')}` : 'no value'
    throw new Stall('ValueNotSettable', `${addon.spec.package} ${version} lets an Addon set ${offer}`, field)
  }
  for (const path of leaves(addon.spec.values ?? {}, [])) check(path, ['spec', 'values', ...path])
  for (const [index, { path }] of (addon.spec.valuesFrom ?? []).entries()) {
    check(path.split('.'), ['spec', 'valuesFrom', index, 'path'])
  }
}
