import { Tenant } from '../../hooks/tenant/index.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { type Client, ignoring } from '../client/index.ts'
import { inParallel } from '../client/tenants/collections.ts'
import type { SourceDocument } from '../files/index.ts'
import { CONTROLLER_UID, type Hook, isKind, type Kind, type KubeObject, PriorityClass, standIns } from '../sdk/index.ts'
import { appliedOverLive } from './applying.ts'
import { declarableKinds, declaredIn, installedNamespaces } from './declared.ts'
import { joinedMembers } from './elsewhere.ts'
import { declaredChanges } from './fields.ts'
import { Findings, valueAt } from './findings.ts'
import { type Answerer, Forecast, ownAnswerer } from './forecast.ts'
import { keyOf, Model, parentUidOf } from './model.ts'
import { type Outcome, outcomeOf } from './outcome.ts'

export function relatedKinds(hooks: readonly Hook[]): Kind[] {
  return [...new Set([...declarableKinds(hooks), PriorityClass])]
}

/** Every parent, related object and child in a cluster. It only lists. */
export async function readCluster(hooks: readonly Hook[], client: Client): Promise<KubeObject[]> {
  const whole = relatedKinds(hooks)
  const kinds = new Set([...whole, ...hooks.flatMap(({ behaviour }) => behaviour.children.map(({ kind }) => kind))])
  const lists = await inParallel(kinds, (kind) => {
    // Other people's namespaces count, since a Tenant cannot have one that exists. Their pods do not.
    const listed = client.list(kind, {
      labelSelector: kind.namespaced && !whole.includes(kind) ? CONTROLLER_UID : undefined,
    })
    // Without Tenants, it is the wrong cluster. Any other kind may simply not be enabled.
    return kind === Tenant ? listed : listed.catch(ignoring(404))
  })
  return lists.flatMap((list) => list ?? [])
}

function put(model: Model, object: KubeObject): void {
  const old = model.get(object)
  if (old && declaredChanges(old, object).length === 0) return
  const isEdit = !old || declaredChanges({ ...old, metadata: object.metadata }, object).length > 0
  const generation = (old?.metadata.generation ?? 0) + Number(isEdit)
  const metadata = { ...object.metadata, uid: old?.metadata.uid, generation }
  model.put({ ...object, metadata, status: valueAt(old, ['status']) } as KubeObject)
}

/** A namespace that is both a Tenant's and in Git keeps what the hook wrote on it. */
function putDeclared(model: Model, object: KubeObject): void {
  const old = model.get(object)
  put(model, old && parentUidOf(old) ? appliedOverLive(old, object, object) : object)
}

export interface Comparison {
  hooks: readonly Hook[]
  now: Date
  /** Gets the faults of the new files. With any error among them, there is no outcome. */
  findings: Findings
}

/** What happens when a cluster that has settled on the `before` files gets the `after` ones, and prunes. */
export async function diffFolders(
  { hooks, now, findings }: Comparison,
  before: readonly SourceDocument[],
  after: readonly SourceDocument[],
): Promise<Outcome | undefined> {
  const shipped = [...hooks.flatMap(standIns), ...installedNamespaces(hooks)].map((object) =>
    withDefaults(hooks, object),
  )
  const forecast = new Forecast(hooks, new Model(relatedKinds(hooks), shipped), ownAnswerer(now), now)
  const { model } = forecast
  // What the schema refuses never reached the cluster.
  const refused = new Findings()
  const earlier = declaredIn(hooks, before, refused).filter(({ faults }) => faults.length === 0)
  findings.addOld(refused)
  const written = [...before, ...after].map(({ value }) => value as KubeObject).filter(({ metadata }) => metadata?.name)
  for (const member of joinedMembers(written)) model.put(member)
  for (const { object } of earlier) putDeclared(model, object)
  await forecast.settle()
  forecast.doubts.clear()

  const snapshot = model.snapshot()
  const declared = declaredIn(hooks, after, findings, (object) => model.get(object))
  if (findings.count('error') > 0) return undefined
  const staying = new Set(declared.map(({ object }) => keyOf(object)))
  for (const { object } of declared) putDeclared(model, object)
  for (const { object } of earlier) {
    const gone = !staying.has(keyOf(object)) && model.get(object)
    if (gone) forecast.delete(gone)
  }
  await forecast.settle()
  return outcomeOf(hooks, snapshot, forecast, now)
}

function withDefaults(hooks: readonly Hook[], object: KubeObject): KubeObject {
  return (
    declarableKinds(hooks)
      .find((kind) => isKind(kind, object))
      ?.read?.(object) ?? object
  )
}

/** What applying the files would do to a cluster. `prunable` is what their GitOps application would delete as well. */
export async function diffCluster(
  { hooks, now, findings }: Comparison,
  live: readonly KubeObject[],
  documents: readonly SourceDocument[],
  prune: boolean,
): Promise<{ outcome: Outcome; prunable: KubeObject[] } | undefined> {
  const forecast = new Forecast(hooks, new Model(relatedKinds(hooks), live), ownAnswerer(now), now)
  const { model } = forecast
  const declared = declaredIn(hooks, documents, findings, (object) => model.get(object))
  if (findings.count('error') > 0) return undefined
  await forecast.assumeSettled()
  const snapshot = model.snapshot()
  const applications = new Set<string | undefined>()
  for (const { object, document } of declared) {
    const old = model.get(object)
    if (old) applications.add(gitOwnerOf(old))
    put(model, old ? appliedOverLive(old, object, document.value) : object)
  }
  applications.delete(undefined)
  const staying = new Set(declared.map(({ object }) => keyOf(object)))
  const prunable = declarableKinds(hooks)
    .flatMap((kind) => model.list(kind))
    .filter((object) => !staying.has(keyOf(object)) && applications.has(gitOwnerOf(object)))
  if (prune) for (const object of prunable) forecast.delete(object)
  await forecast.settle()
  return { outcome: outcomeOf(hooks, snapshot, forecast, now), prunable }
}

/** What the answerer's version would do to a cluster's parents as they are. */
export async function replay(hooks: readonly Hook[], live: readonly KubeObject[], answerer: Answerer, now: Date) {
  const forecast = new Forecast(hooks, new Model(relatedKinds(hooks), live), answerer, now)
  const snapshot = forecast.model.snapshot()
  const parents = hooks.reduce((sum, hook) => sum + forecast.model.list(hook.parent).length, 0)
  await forecast.settle()
  return { outcome: outcomeOf(hooks, snapshot, forecast, now), parents }
}
