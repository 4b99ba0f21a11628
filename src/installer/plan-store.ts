import { hash, randomUUID } from 'node:crypto'
import { gunzipSync, gzipSync } from 'node:zlib'
import { type Kind, timestamp, typeOf } from 'leasehold/sdk'
import { jobNamespaceOf } from '../../hooks/addon/names.ts'
import {
  APPLIED_AT_ANNOTATION,
  OUTCOME_ANNOTATION,
  PLAN_KEY,
  PLAN_OF_LABEL,
  type Plan,
  planDigest,
  planName,
} from '../../hooks/addon/plan.ts'
import type { AnyAddon } from '../../hooks/addon/schema.ts'
import type { Client } from '../client/client.ts'
import { ignoring } from '../client/errors.ts'
import type { Manifest } from './manifest.ts'
import { Refusal, superseded } from './refusal.ts'
import { Secret } from './secrets.ts'

export const ConfigMap: Kind<Manifest> = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true }

const DIGEST_ANNOTATION = 'leasehold.dev/digest'
const KEPT_PLANS = 10
const MOST_STORED_BYTES = 1_000_000
const MOST_UNPACKED_BYTES = 64 * 2 ** 20

/** What one release of a plan applies. */
export interface Rendering {
  /** To be made first, if it is missing. */
  namespace?: Manifest
  crds: Manifest[]
  objects: Manifest[]
}

export interface StoredPlan {
  digest: string
  createdAt: string
  appliedAt?: string
  /** `Applied`, or the reason why it failed. */
  outcome?: string
  /** The add-on whose plan it is. */
  owner: string
}

function pack(value: unknown, what: string): string {
  const packed = gzipSync(JSON.stringify(value))
  if (packed.length <= MOST_STORED_BYTES) return packed.toString('base64')
  throw new Refusal(
    'TooLarge',
    `${what} take ${packed.length} bytes compressed, and an object holds ${MOST_STORED_BYTES}`,
  )
}

const unpack = (base64: string) =>
  JSON.parse(gunzipSync(Buffer.from(base64, 'base64'), { maxOutputLength: MOST_UNPACKED_BYTES }).toString())

/** They go with their add-on, but are not its children: Metacontroller would cache every object of their kinds. */
export function metadataFor(addon: AnyAddon, name: string) {
  const { apiVersion, kind, metadata } = addon
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid as string }]
  return { name, namespace: jobNamespaceOf(addon), labels: { [PLAN_OF_LABEL]: metadata.name }, ownerReferences }
}

const planRef = (addon: AnyAddon, digest: string, owner = addon.metadata.name) => ({
  namespace: jobNamespaceOf(addon),
  name: planName(owner, digest),
})

const renderingRef = (addon: AnyAddon) => ({
  namespace: jobNamespaceOf(addon),
  name: `${addon.metadata.name}.rendering`,
})

async function plansBy(client: Client, addon: AnyAddon, labelSelector: string): Promise<StoredPlan[]> {
  const stored = await client.list(ConfigMap, { namespace: jobNamespaceOf(addon), labelSelector })
  const plans = stored.map(({ metadata: { annotations = {}, labels = {}, creationTimestamp = '' } }) => ({
    digest: annotations[DIGEST_ANNOTATION] ?? '',
    createdAt: creationTimestamp,
    appliedAt: annotations[APPLIED_AT_ANNOTATION],
    outcome: annotations[OUTCOME_ANNOTATION],
    owner: labels[PLAN_OF_LABEL] ?? '',
  }))
  return plans.sort((a, b) => (b.appliedAt ?? b.createdAt).localeCompare(a.appliedAt ?? a.createdAt))
}

/** An add-on's own plans, newest first. */
export function listPlans(client: Client, addon: AnyAddon): Promise<StoredPlan[]> {
  return plansBy(client, addon, `${PLAN_OF_LABEL}=${addon.metadata.name}`)
}

/** The plan of this digest, be it the add-on's own or that of the dependant which installed it. */
export async function readPlan(client: Client, addon: AnyAddon, digest: string): Promise<Plan> {
  const owner = async () => (await plansBy(client, addon, PLAN_OF_LABEL)).find((plan) => plan.digest === digest)?.owner
  const stored =
    (await client.find(ConfigMap, planRef(addon, digest))) ??
    (await client.find(ConfigMap, planRef(addon, digest, await owner())))
  if (!stored) throw new Refusal('PlanLost', `the plan ${digest} is no longer stored`)
  try {
    const plan = unpack(stored.binaryData[PLAN_KEY])
    if (planDigest(plan) === digest) return plan
  } catch {
    // It is not even a plan: refused below.
  }
  throw new Refusal('PlanLost', `ConfigMap ${stored.metadata.name} has been altered, and is not the plan ${digest}`)
}

async function keepPlan(client: Client, addon: AnyAddon, plan: Plan): Promise<void> {
  const digest = planDigest(plan)
  const binaryData = { [PLAN_KEY]: pack(plan, "the plan's entries") }
  const older = (await listPlans(client, addon)).filter((stored) => stored.digest !== digest)
  for (const stored of older.slice(KEPT_PLANS - 1)) {
    if (stored.digest !== addon.status?.installed?.plan) await client.delete(ConfigMap, planRef(addon, stored.digest))
  }
  const metadata = { ...metadataFor(addon, planRef(addon, digest).name), annotations: { [DIGEST_ANNOTATION]: digest } }
  await client.apply(ConfigMap, { ...typeOf(ConfigMap), metadata, binaryData } as Manifest, { force: true })
}

/** Gives an add-on that another's plan has changed a copy, which outlasts that other. */
export async function copyPlan(client: Client, changed: AnyAddon, plan: Plan): Promise<void> {
  await keepPlan(client, changed, plan)
  await recordOutcome(client, changed, planDigest(plan), 'Applied')
}

/** Returns the seal: a hash of the renderings that is salted, so that it tells nothing of the Secrets among them. */
export async function storePlan(client: Client, addon: AnyAddon, plan: Plan, renderings: Rendering[]): Promise<string> {
  const sealed = pack({ salt: randomUUID(), digest: planDigest(plan), renderings }, "the chart's objects")
  await keepPlan(client, addon, plan)
  const secret = { ...typeOf(Secret), metadata: metadataFor(addon, renderingRef(addon).name), data: { sealed } }
  await client.apply(Secret, secret, { force: true })
  return hash('sha256', sealed, 'hex')
}

export async function readRenderings(
  client: Client,
  addon: AnyAddon,
  digest: string,
  seal: string,
): Promise<Rendering[]> {
  const sealed = (await client.find(Secret, renderingRef(addon)))?.data?.sealed ?? ''
  const opened = hash('sha256', sealed, 'hex') === seal && unpack(sealed)
  if (opened?.digest !== digest) throw superseded('the objects that were rendered for the plan are gone or altered')
  return opened.renderings
}

export async function recordOutcome(client: Client, addon: AnyAddon, digest: string, outcome: string): Promise<void> {
  const annotations = { [APPLIED_AT_ANNOTATION]: timestamp(new Date()), [OUTCOME_ANNOTATION]: outcome }
  await client.patch(ConfigMap, planRef(addon, digest), { metadata: { annotations } }).catch(ignoring(404))
}

export async function dropRenderings(client: Client, addon: AnyAddon): Promise<void> {
  await client.delete(Secret, renderingRef(addon))
}
