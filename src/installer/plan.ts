import {
  accountUserOf,
  type Plan,
  planDigest,
  type ReleasePlan,
  type Result,
  type Task,
} from '../../hooks/addon/index.ts'
import { planRelease } from './plan-release.ts'
import { type Rendering, storePlan } from './plan-store.ts'
import { Refusal } from './refusal.ts'
import type { Revision } from './release.ts'
import { checkHeld, usesOf } from './rights.ts'
import { Secret } from './secrets.ts'
import type { Session } from './session.ts'
import { type Subject, subjectsOf } from './subjects.ts'

function summaryOf(releases: readonly ReleasePlan[]): string {
  const verbs = releases.map(({ package: name, version, from }) => {
    if (!from) return `install ${name} ${version}`
    return from.version === version
      ? `reconfigure ${name} ${version}`
      : `move ${name} from ${from.version} to ${version}`
  })
  const actions = releases.flatMap(({ objects }) => objects.map(({ action }) => action))
  const counts = ['add', 'change', 'remove'].map(
    (action) => `${actions.filter((each) => each === action).length} to ${action}`,
  )
  return `${verbs.join(' and ').slice(0, 512)} (objects: ${counts.join(', ')})`
}

/** Nothing is rendered again for a release that already has its inputs: random values would differ. */
function inPlace({ package: name, version, entry, release, inputs }: Subject, { objects }: Revision): ReleasePlan {
  const ref = { package: name, version, name: release.name, namespace: release.namespace }
  const nothing = { objects: [], unchanged: objects.length, images: [], rights: { used: [], granted: [] }, notes: [] }
  return { ...ref, chart: entry.chart, inputs, from: { version, inputs }, ...nothing, rendering: '' }
}

async function planSubject(session: Session, subject: Subject) {
  const { release } = subject
  // Helm keeps its releases in Secrets.
  await checkHeld(session, usesOf(Secret, ['get', 'list', 'create', 'update', 'delete'], release.namespace))
  if (await release.isUnsettled()) await release.locked(() => release.revert())
  const { good } = await release.state()
  if (good?.origin?.inputs !== subject.inputs) return planRelease(session, subject, good)
  return { plan: inPlace(subject, good), rendering: { crds: [], objects: [] }, origin: good.origin }
}

export async function plan(session: Session, task: Task & { step: 'plan' }, result: Result): Promise<void> {
  const { client, addon } = session
  const subjects = await subjectsOf(session, task.moves)
  const releases: ReleasePlan[] = []
  const renderings: Rendering[] = []
  let installed: Result['installed']
  let settled = true
  for (const subject of subjects) {
    const own = subject.holder === addon
    const planned = await planSubject(session, subject).catch((error) => {
      if (error instanceof Refusal && !own) error.message = `${subject.package} ${subject.version}: ${error.message}`
      throw error
    })
    const origin = 'origin' in planned ? planned.origin : undefined
    if (own) result.namespace = subject.release.namespace
    if (own && origin) installed = { version: origin.version, inputs: origin.inputs, plan: origin.plan }
    settled &&= origin !== undefined && !subject.isNew
    releases.push(planned.plan)
    renderings.push(planned.rendering)
  }
  if (settled) {
    result.installed = installed
    return
  }
  const { name, namespace } = addon.metadata
  const made: Plan = {
    format: 1,
    addon: { kind: addon.kind, namespace, name },
    account: accountUserOf(addon),
    uses: task.uses,
    releases,
  }
  const seal = await storePlan(client, addon, made, renderings)
  result.plan = { digest: planDigest(made), summary: summaryOf(releases), seal }
}
