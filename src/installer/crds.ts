import { setTimeout as sleep } from 'node:timers/promises'
import { describe, findCondition, type Kind } from 'leasehold/sdk'
import lessThan from 'semver/functions/lt.js'
import { PACKAGE_LABEL } from '../../hooks/addon/index.ts'
import type { Client } from '../client/client.ts'
import { Crd as CheckedCrd, checkCrds, refusalOf } from './crd-safety/index.ts'
import type { Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import { CRD_RENDERING_ANNOTATION, CRD_VERSION_ANNOTATION } from './shape.ts'

// CRDs are kept out of the Helm release: Helm would never upgrade some, and would delete the rest with their objects.

export const Crd = CheckedCrd as Kind as Kind<Manifest>

const ESTABLISH_TRIES = 150
/** The client's field manager. */
const MANAGER = 'leasehold'

export interface CrdReview {
  /** Those to write, each with the one that it replaces. */
  writes: { crd: Manifest; live?: Manifest }[]
  /** Those that a later version of the Package has widened, and that stay so. */
  newer: Manifest[]
  notes: string[]
}

const annotation = ({ metadata }: Manifest, key: string) => metadata.annotations?.[key]

function checkOwner(crd: Manifest, live: Manifest): void {
  const [wanted, owner] = [crd, live].map(({ metadata }) => metadata.labels?.[PACKAGE_LABEL])
  if (owner === wanted) return
  const cure = `an administrator can hand it over with kubectl label crd ${crd.metadata.name} ${PACKAGE_LABEL}=${wanted}`
  throw new Refusal(
    'CrdOwned',
    owner ? `${describe(crd)} belongs to Package ${owner}` : `${describe(crd)} exists already: ${cure}`,
  )
}

export async function reviewCrds(
  client: Client,
  crds: readonly Manifest[],
  accepted: string[] = [],
): Promise<CrdReview> {
  const review: CrdReview = { writes: [], newer: [], notes: [] }
  for (const crd of crds) {
    const live = await client.find(Crd, crd.metadata)
    if (live) checkOwner(crd, live)
    if (live && annotation(live, CRD_RENDERING_ANNOTATION) === annotation(crd, CRD_RENDERING_ANNOTATION)) continue
    const findings = live ? await checkCrds(client, [crd as CheckedCrd], accepted) : []
    const refusal = refusalOf(findings)
    const liveVersion = live && annotation(live, CRD_VERSION_ANNOTATION)
    if (!refusal) {
      review.writes.push({ crd, live })
      review.notes.push(...findings.map(({ verdict, message }) => `${message} (${verdict})`))
    } else if (liveVersion && lessThan(annotation(crd, CRD_VERSION_ANNOTATION) as string, liveVersion))
      review.newer.push(crd)
    else throw new Refusal('UnsafeCrdChange', refusal)
  }
  return review
}

/** Its spec, without what the API server and cert-manager fill in. */
export function comparable({ apiVersion, kind, metadata, spec }: Manifest): Manifest {
  const { names, conversion, preserveUnknownFields, ...rest } = structuredClone(spec)
  const config = conversion?.webhook?.clientConfig
  delete config?.caBundle
  if (config?.service) config.service.port ??= 443
  const filled = {
    ...rest,
    names: { singular: names.kind.toLowerCase(), listKind: `${names.kind}List`, ...names },
    conversion: { strategy: 'None', ...conversion },
    preserveUnknownFields: preserveUnknownFields ?? false,
  }
  return { apiVersion, kind, metadata: { name: metadata.name }, spec: filled }
}

const NO_CONVERSION = { strategy: 'None', webhook: null }

/** For a CRD that outlasts its webhook. Without its fingerprint, the next install writes it again. */
export async function endConversion(client: Client, { metadata }: Manifest): Promise<void> {
  const annotations = { [CRD_RENDERING_ANNOTATION]: null }
  await client.patch(Crd, metadata, { metadata: { annotations }, spec: { conversion: NO_CONVERSION } })
}

/** A create or a patch makes us a second owner of its fields, and an apply could then never remove them. */
async function ownByApplying(client: Client, { metadata }: Manifest): Promise<void> {
  const entries = metadata.managedFields ?? []
  const ours = (operation: string) =>
    entries.find((entry) => entry.manager === MANAGER && entry.operation === operation)
  const update = ours('Update')
  if (!update) return
  const managedFields = entries.filter((entry) => entry !== update)
  if (!ours('Apply')) managedFields.push({ ...update, operation: 'Apply' })
  await client.patch(Crd, metadata, { metadata: { managedFields } })
}

export async function applyCrds(client: Client, writes: CrdReview['writes']): Promise<void> {
  for (const { crd, live } of writes) {
    // A create fails if another Package has got there first.
    let stored = live ?? (await client.create(Crd, crd))
    // An apply would leave cert-manager's bundle behind. The versions go in the same write, as they need no webhook.
    if (stored.spec.conversion?.webhook && !crd.spec.conversion?.webhook)
      stored = await client.patch(Crd, crd.metadata, {
        spec: { versions: crd.spec.versions, conversion: NO_CONVERSION },
      })
    await ownByApplying(client, stored)
    await client.apply(Crd, { ...crd, metadata: { ...crd.metadata, uid: stored.metadata.uid } }, { force: true })
  }
  for (const { crd } of writes) {
    for (let tries = 1; ; tries++) {
      const { status } = await client.get(Crd, crd.metadata)
      if (findCondition(status, 'Established')?.status === 'True') break
      if (tries === ESTABLISH_TRIES) {
        throw new Refusal(
          'ApplyFailed',
          `${describe(crd)} is not established: ${findCondition(status, 'NamesAccepted')?.message}`,
        )
      }
      await sleep(200)
    }
  }
}

export function crdsOf(client: Client, name: string): Promise<Manifest[]> {
  return client.list(Crd, { labelSelector: `${PACKAGE_LABEL}=${name}` })
}
