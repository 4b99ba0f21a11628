import { type Kind, Namespace, typeOf } from 'leasehold/sdk'
import pMap from 'p-map'
import { isClusterWide, type PlannedObject, type ReleasePlan, sorted } from '../../hooks/addon/index.ts'
import { changesBetween, type Discretion, liveChanges, planned, renderingDigest } from './changes.ts'
import { Crd, comparable, crdsOf, reviewCrds } from './crds.ts'
import { apiOf, kindsOfCrd } from './discovery.ts'
import { hookOf, idOf, is, isCrd, isSecret, type Manifest, POLICY_ANNOTATION, valuesAt } from './manifest.ts'
import type { Rendering } from './plan-store.ts'
import type { Release, ReleaseState, Revision } from './release.ts'
import { asRights, checkDeclared, checkHeld, grantsOf, HELM_VERBS, type Use, usesOf } from './rights.ts'
import { Secrets } from './secrets.ts'
import type { Session } from './session.ts'
import { claimCrd, confine, shape } from './shape.ts'
import type { Subject } from './subjects.ts'
import { checkOurs, tryOut } from './trial.ts'
import { renderSubject } from './values.ts'
import { secureWebhooks } from './webhooks.ts'

type Kinds = ReadonlyMap<Manifest, Kind<Manifest>>

async function kindsOf({ discovery }: Session, objects: readonly Manifest[]): Promise<Kinds> {
  const kinds = new Map<Manifest, Kind<Manifest>>()
  for (const object of objects) {
    const kind = await discovery.kindOf(object)
    if (kind) kinds.set(object, kind)
  }
  return kinds
}

/** The chart's objects as they will be applied, once they are known to be within the Package's rights. */
async function renderingOf(session: Session, subject: Subject, good: Revision | undefined) {
  const { addon, discovery, secrets, client } = session
  const { entry, release } = subject
  const { name, namespace } = release
  // A first install must see the APIs of dependencies that the same plan brings.
  const imagined =
    !good && discovery.coming.size > 0
      ? { kubeVersion: await discovery.version(), apis: await discovery.capabilities() }
      : undefined
  const { rendered, given } = await renderSubject(session, subject, { isUpgrade: good !== undefined, imagined })
  for (const secret of rendered.filter(isSecret)) secrets.addAllOf(secret)
  const shaped = await shape(rendered, namespace, discovery)
  if (!isClusterWide(addon)) confine(shaped, namespace)
  const { kept, added } = secureWebhooks(shaped, entry.webhooks ?? [], name, namespace)
  checkDeclared(kept, await kindsOf(session, kept), entry.rights ?? [])
  const all = [...kept, ...(await shape(added, namespace, discovery))].sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1))
  const crds = all.filter(isCrd)
  for (const crd of crds) claimCrd(crd, subject.package, entry)
  // Helm stores the release in the namespace, so that must exist before it.
  const home = all.find((object) => is(object, '', 'Namespace') && object.metadata.name === namespace)
  const missing = !(await client.find(Namespace, { name: namespace }))
  const rendering: Rendering = {
    namespace: missing ? (home ?? { ...typeOf(Namespace), metadata: { name: namespace } }) : undefined,
    crds,
    objects: all.filter((object) => !isCrd(object) && object !== home),
  }
  return { rendering, given }
}

function rightsUsed({ namespace, crds }: Rendering, kinds: Kinds): Use[] {
  return [
    ...(namespace ? usesOf(Namespace, ['create']) : []),
    ...(crds.length > 0 ? usesOf(Crd, ['create', 'patch']) : []),
    // To check an upgrade against a CRD's objects, and to wait for them in an uninstall.
    ...crds.flatMap(kindsOfCrd).flatMap((kind) => usesOf(kind, ['list'])),
    ...[...kinds].flatMap(([{ metadata }, kind]) => usesOf(kind, HELM_VERBS, metadata.namespace)),
  ]
}

async function planCrds({ client }: Session, subject: Subject, crds: Manifest[], discretion: Discretion) {
  if (!isClusterWide(subject.holder)) return { objects: [], notes: [], rewritten: new Set<string>() }
  const { writes, newer, notes } = await reviewCrds(client, crds, subject.holder.spec.acceptCrdChanges)
  const names = new Set(crds.map(({ metadata }) => metadata.name))
  const dropped = (await crdsOf(client, subject.package)).filter(({ metadata }) => !names.has(metadata.name))
  const objects = [
    ...writes.map(({ crd, live }) =>
      live
        ? planned('change', crd, changesBetween(comparable(live), comparable(crd), discretion))
        : planned('add', crd),
    ),
    ...[...newer, ...dropped].map((crd) => planned('keep', crd)),
  ]
  return { objects, notes, rewritten: new Set(writes.flatMap(({ crd }) => kindsOfCrd(crd).map(apiOf))) }
}

interface Comparison {
  release: Release
  /** The installed revision's objects. */
  before: ReadonlyMap<string, Manifest>
  discretion: Discretion
  /** The APIs whose CRDs the plan changes, and which the API server therefore cannot judge yet. */
  rewritten: ReadonlySet<string>
}

/** Nothing for an object that stays as it is. */
async function planObject(
  session: Session,
  kind: Kind<Manifest>,
  object: Manifest,
  { release, before, discretion, rewritten }: Comparison,
): Promise<PlannedObject[]> {
  const served = await session.discovery.served(apiOf(object))
  const live = served && (await session.client.find(kind, object.metadata))
  if (live) checkOurs(object, live, release)
  const old = live && before.get(idOf(object))
  const isHook = hookOf(object) !== undefined
  // Helm deletes what an earlier run of a hook has left.
  const testable = served && !(live && isHook) && !rewritten.has(apiOf(object))
  const applied = testable ? await tryOut(session, kind, object, release) : undefined
  if (isHook) return [planned('run', object)]
  if (!old) return [planned(live ? 'change' : 'add', object)]
  const all = [...changesBetween(old, object, discretion), ...(applied ? liveChanges(live, applied, discretion) : [])]
  const changes = [...new Map(all.map((change) => [change.path, change])).values()]
  return changes.length > 0 ? [planned('change', object, changes)] : []
}

/** Works out, and checks, all that a plan would do to one release. It changes nothing. */
export async function planRelease(session: Session, subject: Subject, { good, hadSecrets }: ReleaseState) {
  const { secrets } = session
  const { entry, release } = subject
  const { rendering, given } = await renderingOf(session, subject, good)
  const { namespace, crds, objects } = rendering
  const before = new Map(good?.objects.map((object) => [idOf(object), object]))
  const staying = new Set(objects.filter((object) => !hookOf(object)).map(idOf))
  const leaving = [...before.values()].filter((object) => !staying.has(idOf(object)))
  const kinds = await kindsOf(session, [...objects, ...leaving])
  const used = rightsUsed(rendering, kinds)
  await checkHeld(session, used)

  const discretion = { hide: (text: string) => secrets.hide(text), hideFreeText: given.length > 0, hideOld: hadSecrets }
  const crdPlan = await planCrds(session, subject, crds, discretion)
  const comparison = { release, before, discretion, rewritten: crdPlan.rewritten }
  const compare = (object: Manifest) => planObject(session, kinds.get(object) as Kind<Manifest>, object, comparison)
  const touched = (await pMap(objects, compare, { concurrency: 8 })).flat()

  const ownSecrets = new Secrets()
  for (const value of given) ownSecrets.add(value)
  const isKept = ({ metadata }: Manifest) => metadata.annotations?.[POLICY_ANNOTATION] === 'keep'
  const listed = [
    ...(namespace ? [planned('add', namespace)] : []),
    ...crdPlan.objects,
    ...touched,
    ...leaving.map((object) => planned(isKept(object) ? 'keep' : 'remove', object)),
  ]
  const images = [
    ...valuesAt(
      objects.filter((object) => !isSecret(object)),
      'image',
    ),
  ].filter((image) => typeof image === 'string')
  const plan: ReleasePlan = {
    package: subject.package,
    version: subject.version,
    name: release.name,
    namespace: release.namespace,
    chart: sorted(entry.chart) as ReleasePlan['chart'],
    inputs: subject.inputs,
    from: good?.origin && { version: good.origin.version, inputs: good.origin.inputs },
    objects: listed.map((object) => ({
      ...object,
      name: ownSecrets.hide(object.name),
      changes: object.changes?.map((change) => ({ ...change, path: ownSecrets.hide(change.path) })),
    })),
    unchanged: objects.length - touched.length,
    images: [...new Set(images.map(discretion.hide))].sort(),
    rights: { used: asRights(used), granted: asRights(objects.flatMap((object) => grantsOf(object, objects))) },
    notes: crdPlan.notes.map(discretion.hide),
    rendering: renderingDigest([...(namespace ? [namespace] : []), ...crds, ...objects]),
  }
  return { plan, rendering }
}
