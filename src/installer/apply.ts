import { describe, Namespace } from 'leasehold/sdk'
import { type AnyAddon, type ReleasePlan, type Result, type Task, withholding } from '../../hooks/addon/index.ts'
import { ignoring } from '../client/errors.ts'
import { renderingDigest } from './changes.ts'
import { applyCrds, reviewCrds } from './crds.ts'
import { HelmError } from './helm.ts'
import { idOf, isSecret } from './manifest.ts'
import { copyPlan, dropRenderings, type Rendering, readPlan, readRenderings, recordOutcome } from './plan-store.ts'
import { Refusal, superseded } from './refusal.ts'
import type { Revision } from './release.ts'
import { kindOfAddon, type Session } from './session.ts'
import { type Subject, subjectsOf } from './subjects.ts'
import { whyUnready } from './unready.ts'
import { secretValues } from './values.ts'
import { reuseClaims, setClaimsAside } from './volumes.ts'

interface Part {
  subject: Subject
  plan: ReleasePlan
  rendering: Rendering
}

async function rolledBack(
  session: Session,
  { subject, rendering }: Part,
  good: Revision | undefined,
  cause: Error,
  since: Date,
) {
  const { release } = subject
  await session.waitingFor(`the rollback of ${subject.package} ${subject.version}`)
  const why = await whyUnready(session.client, release.namespace, rendering.objects, since)
  const failure = `${subject.package} ${subject.version} failed`
  const because = [why, `Helm: ${cause.message}`].filter(Boolean).join('. ')
  try {
    await release.revert({ wait: true })
  } catch (error) {
    if (!(error instanceof HelmError)) throw error
    return new Refusal('RollbackFailed', `${failure}, and so did going back: ${because}. Then: ${error.message}`, {
      final: true,
    })
  }
  const back = good ? `${good.origin?.version} was restored` : 'was removed again'
  return new Refusal('RolledBack', `${failure}, and ${back}: ${because}`, { final: true })
}

/** It picks up wherever an earlier pod of the Job was cut off. Hold the lock. */
async function applyRelease(session: Session, part: Part, digest: string): Promise<void> {
  const { client, addon } = session
  const { subject, plan, rendering } = part
  const { release, package: name, version, inputs } = subject
  await session.waitingFor(`${name} ${version} to be ready`)
  if (await release.isUnsettled()) await release.revert()
  const { good, intact } = await release.state()
  if (intact && good?.origin?.inputs === inputs) return
  if (good?.origin?.inputs !== plan.from?.inputs) throw superseded(`the release ${release.name} has changed`)
  const { namespace, crds, objects } = rendering
  if (renderingDigest([...(namespace ? [namespace] : []), ...crds, ...objects]) !== plan.rendering) {
    throw superseded("the stored objects are not the plan's")
  }
  // Objects may have been written since the plan was made.
  const { writes } = await reviewCrds(client, crds, subject.holder.spec.acceptCrdChanges)
  const listed = plan.objects.filter(({ kind, action }) => kind === 'CustomResourceDefinition' && action !== 'keep')
  if (writes.some(({ crd }) => !listed.some((each) => each.name === crd.metadata.name)))
    throw superseded('a CRD has changed')
  if (namespace) await client.create(Namespace, namespace).catch(ignoring(409))
  await applyCrds(client, writes)
  const staying = new Set(objects.map(idOf))
  await setClaimsAside(session, release, good?.objects.filter((object) => !staying.has(idOf(object))) ?? [])
  if (!good) await reuseClaims(session, release)
  const valuesFrom = Boolean(subject.holder.spec.valuesFrom?.length)
  const since = new Date()
  try {
    await release.install(objects, { kind: addon.kind, package: name, version, inputs, plan: digest, valuesFrom })
  } catch (error) {
    throw error instanceof HelmError ? await rolledBack(session, part, good, error, since) : error
  }
}

function checkApproved(addon: AnyAddon, subjects: readonly Subject[], digest: string): void {
  const changed = subjects.filter(({ holder, isNew }) => holder !== addon && !isNew).map(({ holder }) => holder)
  const [first] = withholding(addon, changed, digest)
  if (first) throw new Refusal('NotApproved', `${describe(first)} does not approve the plan ${digest}`)
}

export async function apply(
  session: Session,
  { digest, seal }: Task & { step: 'apply' },
  result: Result,
): Promise<void> {
  const { client, addon, secrets } = session
  await session.waitingFor('the plan to be read')
  const plan = await readPlan(client, addon, digest)
  const { releases } = plan
  const subjects = await subjectsOf(session, releases)
  checkApproved(addon, subjects, digest)
  const renderings = await readRenderings(client, addon, digest, seal)
  for (const secret of renderings.flatMap(({ objects }) => objects).filter(isSecret)) secrets.addAllOf(secret)
  for (const [index, subject] of subjects.entries()) {
    const part = { subject, plan: releases[index] as ReleasePlan, rendering: renderings[index] as Rendering }
    await secretValues(session, subject)
    await subject.release
      .locked(() => applyRelease(session, part, digest))
      .catch(async (error) => {
        if (error instanceof Refusal) await recordOutcome(client, addon, digest, error.reason)
        throw error
      })
    // After its release, so that the new add-on finds that in place.
    if (subject.isNew) await client.create(kindOfAddon(addon.metadata), subject.holder).catch(ignoring(409))
    if (subject.holder === addon) result.installed = { version: subject.version, inputs: subject.inputs, plan: digest }
    else if (part.plan.rendering)
      await copyPlan(client, await client.get(kindOfAddon(addon.metadata), subject.holder.metadata), plan)
  }
  await recordOutcome(client, addon, digest, 'Applied')
  await dropRenderings(client, addon)
}
