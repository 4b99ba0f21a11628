import {
  accountUserOf,
  type Plan,
  planDigest,
  type ReleasePlan,
  type Result,
  type Task,
} from '../../hooks/addon/index.ts'
import { leaveWitness } from './orphaning.ts'
import { planRelease } from './plan-release.ts'
import { type Rendering, storePlan } from './plan-store.ts'
import { Refusal } from './refusal.ts'
import type { ReleaseState, Revision } from './release.ts'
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

/** The release, once whatever an earlier installer left half done is undone. */
async function settle(session: Session, { release }: Subject): Promise<ReleaseState> {
  // Helm keeps its releases in Secrets.
  await checkHeld(session, usesOf(Secret, ['get', 'list', 'create', 'update', 'delete'], release.namespace))
  if (await release.isUnsettled()) await release.locked(() => release.revert())
  return release.state()
}

async function planSubject(session: Session, subject: Subject, known?: ReleaseState) {
  const state = known ?? (await settle(session, subject))
  const { good, intact } = state
  if (!intact || good?.origin?.inputs !== subject.inputs) return planRelease(session, subject, state)
  return { plan: inPlace(subject, good), rendering: { crds: [], objects: [] } }
}

export async function plan(session: Session, task: Task & { step: 'plan' }, result: Result): Promise<void> {
  const { client, addon } = session
  await leaveWitness(session)
  const subjects = await subjectsOf(session, task.moves)
  // First, so that a lost status learns what is installed even from a plan that fails.
  const own = subjects.find(({ holder }) => holder === addon)
  const ownState = own && (await settle(session, own))
  const origin = ownState?.good?.origin
  result.namespace = own?.release.namespace
  result.found = origin && { version: origin.version, inputs: origin.inputs, plan: origin.plan }
  const releases: ReleasePlan[] = []
  const renderings: Rendering[] = []
  let settled = true
  for (const subject of subjects) {
    const planned = await planSubject(session, subject, subject === own ? ownState : undefined).catch((error) => {
      if (error instanceof Refusal && subject !== own)
        error.message = `${subject.package} ${subject.version}: ${error.message}`
      throw error
    })
    settled &&= !planned.plan.rendering && !subject.isNew
    releases.push(planned.plan)
    renderings.push(planned.rendering)
  }
  if (settled) {
    result.installed = result.found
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
