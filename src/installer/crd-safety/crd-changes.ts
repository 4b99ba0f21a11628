import { schemaChanges } from './schema-changes.ts'
import { type Change, type Crd, type CrdVersion, fieldOf, otherKeys, schemaOf } from './types.ts'

export const converts = (crd: Crd) => crd.spec.conversion?.strategy === 'Webhook'
export const versionOf = (crd: Crd, name: string) => crd.spec.versions.find((version) => version.name === name)

/** All that can be told from the two definitions, without their objects. */
export function crdChanges(live: Crd, next: Crd): Change[] {
  return [
    ...identityChanges(live, next),
    ...live.spec.versions.flatMap((version) => versionChanges(live, version, versionOf(next, version.name))),
    ...newMismatches(live, next),
  ]
}

function identityChanges(live: Crd, next: Crd): Change[] {
  const changes: Change[] = []
  const [from, to] = [live.spec, next.spec]
  if (from.scope !== to.scope) {
    changes.push({ check: 'scope', severity: 'fatal', what: `changes scope from ${from.scope} to ${to.scope}` })
  }
  if (from.names.kind !== to.names.kind) {
    changes.push({ check: 'kind', severity: 'fatal', what: `changes kind from ${from.names.kind} to ${to.names.kind}` })
  }
  const inUse = new Set([...storedVersions(live), ...to.versions.flatMap((v) => (v.served || v.storage ? v.name : []))])
  if (converts(live) && !converts(next) && inUse.size > 1) {
    const what = `loses its conversion webhook while ${[...inUse].join(' and ')} are in use`
    changes.push({ check: 'conversion', severity: 'breaking', what })
  }
  return changes
}

function storedVersions({ spec, status }: Crd): string[] {
  return status?.storedVersions ?? spec.versions.flatMap(({ name, storage }) => (storage ? name : []))
}

function versionChanges(live: Crd, old: CrdVersion, next: CrdVersion | undefined): Change[] {
  const { name: version } = old
  const stored = storedVersions(live).includes(version)
  if (!next && stored) {
    const what = 'is dropped, but status.storedVersions lists it: migrate its objects first'
    return [{ check: 'storedVersionRemoval', severity: 'fatal', version, what }]
  }
  const changes: Change[] = []
  if (old.served && !next?.served) {
    const severity = old.deprecated ? 'harmless' : 'breaking'
    changes.push({ check: 'servedVersionRemoval', severity, what: 'is no longer served' })
  }
  if (next && (stored || (old.served && next.served))) {
    changes.push(...featureChanges(old, next), ...schemaChanges(schemaOf(old), schemaOf(next)))
  }
  return changes.map((change) => ({ ...change, version }))
}

function featureChanges(old: CrdVersion, next: CrdVersion): Change[] {
  const [from, to] = [old.subresources, next.subresources]
  const lost = (old.selectableFields ?? []).filter(
    ({ jsonPath }) => !next.selectableFields?.some((field) => field.jsonPath === jsonPath),
  )
  const hasStatus = Boolean(fieldOf(schemaOf(old), 'status') ?? otherKeys(schemaOf(old)))
  const rescaled = Object.entries(from?.scale ?? {}).some(([name, path]) => to?.scale?.[name] !== path)
  return [
    from?.status && !to?.status && 'loses the status subresource',
    // With the subresource, a plain update no longer writes the status.
    !from?.status && to?.status && hasStatus && 'gains the status subresource',
    rescaled && `${to?.scale ? 'changes' : 'loses'} the scale subresource`,
    ...lost.map(({ jsonPath }) => `can no longer be selected by ${jsonPath}`),
  ].flatMap((what) => (what ? { check: 'other', severity: 'breaking', what } : []))
}

/** Oldest first, as Kubernetes ranks them: alphas, betas, then stable versions. */
function byMaturity(a: CrdVersion, b: CrdVersion): number {
  const rank = ({ name }: CrdVersion) => {
    const [known, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(name) ?? []
    return known ? `${stage ?? 'stable'} ${major} ${minor}` : `0 ${name}`
  }
  return rank(a).localeCompare(rank(b), 'en', { numeric: true })
}

/** With no webhook, one object is read through every served version, so each must fit those that follow it. */
function mismatches(crd: Crd): Change[] {
  const served = converts(crd) ? [] : crd.spec.versions.filter((version) => version.served).sort(byMaturity)
  return served.flatMap((older, index) =>
    served.slice(index + 1).flatMap((newer) =>
      schemaChanges(schemaOf(older), schemaOf(newer))
        .filter(({ severity }) => severity !== 'harmless')
        .map((change) => ({ ...change, version: `${older.name} to ${newer.name}` })),
    ),
  )
}

/** A flaw that the live CRD has already is no reason to refuse its upgrade. */
function newMismatches(live: Crd, next: Crd): Change[] {
  const key = ({ version, path, what }: Change) => `${version} ${path} ${what}`
  const known = new Set(mismatches(live).map(key))
  return mismatches(next).filter((change) => !known.has(key(change)))
}
