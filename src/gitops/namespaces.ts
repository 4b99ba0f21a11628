import { listedNamespaces, TENANT_LABEL, Tenant } from '../../hooks/tenant/index.ts'
import type { Entry } from '../files/render-documents.ts'
import { type FieldPath, isKind, isRecord, Namespace } from '../sdk/index.ts'
import { type Findings, placeOf, valueAt } from './findings.ts'

interface Claim {
  tenant: Entry
  path: FieldPath
}

/** Read from the spec, not from the children, so that a Tenant with another fault is not overlooked. */
function claimsOf(tenant: Entry): [string, Claim][] {
  const written = valueAt(tenant.object, ['spec', 'namespaces'])
  const namespaces = Array.isArray(written) ? written : undefined
  return listedNamespaces({ ...tenant.object, spec: { namespaces } }).flatMap((entry, index): [string, Claim][] => {
    const path = namespaces ? ['spec', 'namespaces', index, 'name'] : ['metadata', 'name']
    return isRecord(entry) && typeof entry.name === 'string' ? [[entry.name, { tenant, path }]] : []
  })
}

function checkDeclared({ document, object }: Entry, { tenant, path }: Claim, findings: Findings): void {
  const { name } = tenant.object.metadata
  const listed = `Tenant ${name} lists it at ${placeOf(tenant.document, path)}`
  if (object.metadata.labels?.[TENANT_LABEL] === name) {
    findings.at(
      'warning',
      document,
      'NamespaceInGit',
      `${listed}, but a prune of this file would delete it and its data`,
    )
  } else {
    const detail = `${listed}, and never takes over a namespace without the label ${TENANT_LABEL}: ${name}`
    findings.at('error', document, 'NamespaceTaken', detail)
  }
}

function checkPlace({ document, object }: Entry, known: ReadonlySet<string> | undefined, findings: Findings): void {
  const path = ['metadata', 'namespace']
  const { namespace = '' } = object.metadata
  if (!valueAt(document.value, path)) {
    findings.at('warning', document, 'NoNamespace', 'is not set, so no Tier or budget was checked', path)
  } else if (known && !known.has(namespace)) {
    findings.at('error', document, 'NamespaceNotFound', `no Tenant lists "${namespace}", and no file declares it`, path)
  }
}

/** Each namespace has one owner, and each namespaced object a namespace. `others` are those that the install makes. */
export function checkNamespaces(entries: readonly Entry[], others: readonly string[], findings: Findings): void {
  const tenants = entries.filter(({ object }) => isKind(Tenant, object))
  const claims = new Map<string, Claim>()
  for (const [name, claim] of tenants.flatMap(claimsOf)) {
    const first = claims.get(name)
    if (!first) claims.set(name, claim)
    else if (first.tenant !== claim.tenant) {
      const other = `Tenant ${first.tenant.object.metadata.name} at ${placeOf(first.tenant.document, first.path)}`
      findings.at('error', claim.tenant.document, 'NamespaceTaken', `"${name}" is also claimed by ${other}`, claim.path)
    }
  }
  const declared = entries.filter(({ object }) => isKind(Namespace, object))
  for (const entry of declared) {
    const claim = claims.get(entry.object.metadata.name)
    if (claim) checkDeclared(entry, claim, findings)
  }
  // A team's own repository has no Tenants, and then nothing says which namespaces there are.
  const names = [...claims.keys(), ...declared.map(({ object }) => object.metadata.name), ...others]
  const known = tenants.length > 0 ? new Set(names) : undefined
  for (const entry of entries) if (entry.kind.namespaced) checkPlace(entry, known, findings)
}
