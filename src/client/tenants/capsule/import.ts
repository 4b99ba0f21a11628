import { Tenant, tenantHook } from '../../../../hooks/tenant/index.ts'
import { Tier, tierHook } from '../../../../hooks/tier/index.ts'
import type { SourceDocument } from '../../../files/index.ts'
import { describe, digest, type Hook, isRecord, type KubeObject, render, typeOf } from '../../../sdk/index.ts'
import { Field } from '../../source/field.ts'
import { groupBy } from '../collections.ts'
import { convertTenant } from './convert.ts'
import type { Draft } from './draft.ts'
import { Ledger, type Note } from './ledger.ts'

const GROUP = 'capsule.clastix.io'
const VERSIONS = ['v1beta2', 'v1beta1'].map((version) => `${GROUP}/${version}`)

export interface Imported {
  tiers: KubeObject[]
  tenants: KubeObject[]
  notes: Note[]
}

function sorted(value: unknown): unknown {
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, sorted(value[key])]),
  )
}

/** Named after its content, so that equal Tiers are one, in this import and across others. */
function tierOf({ tier }: Draft): KubeObject & { spec: unknown } {
  const said = Object.entries(tier).filter(([, value]) => !isRecord(value) || Object.keys(value).length > 0)
  const spec = sorted(Object.fromEntries(said))
  return { ...typeOf(Tier), metadata: { name: `capsule-${digest(spec)}` }, spec }
}

function requireServable(hook: Hook, object: KubeObject, related: KubeObject[], { root }: Draft): void {
  const { stall } = render(hook, object, { now: new Date(), related })
  if (stall)
    throw root.document.error(['metadata', 'name'], `would give an invalid ${describe(object)}: ${stall.message}`)
}

function roleOf(root: Field): string | undefined {
  const [apiVersion, kind] = [root.get('apiVersion').text(), root.get('kind').text()]
  if (!apiVersion.startsWith(`${GROUP}/`)) return apiVersion === 'v1' && kind === 'Namespace' ? kind : undefined
  if (kind === 'Tenant' && !VERSIONS.includes(apiVersion)) {
    throw root.get('apiVersion').error(`expected ${VERSIONS.join(' or ')}`)
  }
  // Passing over a near miss would lose a whole tenant to a typo.
  if (kind !== 'Tenant' && /^\W*tenants?\W*$/i.test(kind.normalize('NFKC')))
    throw root.get('kind').error('expected Tenant')
  return kind === 'Tenant' || kind === 'TenantOwner' ? kind : GROUP
}

function sortOut(documents: readonly SourceDocument[], ledger: Ledger) {
  const groups = groupBy(
    documents.map((document) => new Field(document)),
    roleOf,
  )
  const all = (role: string | undefined) => groups.get(role) ?? []
  const unconverted = (root: Field) => `${root.get('kind').text()} of ${root.get('apiVersion').text()} is not converted`
  // Capsule's other kinds hold quotas and the policies that it copies into namespaces.
  for (const root of all(GROUP)) ledger.remark('looser', root, unconverted(root))
  for (const root of all(undefined)) ledger.remark('dropped', root, unconverted(root))
  const namespaces = all('Namespace').map((root) => root.get('metadata'))
  return { tenants: all('Tenant'), tenantOwners: all('TenantOwner'), namespaces }
}

/** Throws a FileError for a Tenant that cannot be read, or whose conversion could not be served. */
export function importCapsule(documents: readonly SourceDocument[], { audit = false } = {}): Imported {
  const strays = new Ledger()
  const { tenants: sources, tenantOwners, namespaces } = sortOut(documents, strays)
  const labelled = groupBy(namespaces, (metadata) => metadata.get('labels').get(`${GROUP}/tenant`).optionalText())
  const tiers = new Map<string, KubeObject>()
  const seen = new Map<string, SourceDocument>()
  const notes: Note[] = []
  const tenants = sources.map((root) => {
    const name = root.get('metadata').get('name').text()
    const first = seen.get(name)
    if (first) throw root.error(`Tenant ${name} is also defined at ${first.file}:${first.locate().line}`)
    seen.set(name, root.document)
    const own = (labelled.get(name) ?? []).map((metadata) => metadata.get('name').text())
    const draft = convertTenant(root, { tenantOwners, namespaces: own })
    const tier = tierOf(draft)
    const spec = { tier: tier.metadata.name, ...draft.tenant, ...(audit && { enforcement: 'Audit' }) }
    const tenant = { ...typeOf(Tenant), metadata: { name }, spec }
    if (!tiers.has(spec.tier)) requireServable(tierHook, tier, [], draft)
    tiers.set(spec.tier, tier)
    requireServable(tenantHook, tenant, [tier], draft)
    notes.push(...draft.ledger.notes.sort((a, b) => a.line - b.line))
    return tenant
  })
  return { tiers: [...tiers.values()], tenants, notes: [...notes, ...strays.notes] }
}
