import { type AnyAddon, REPLAN_ANNOTATION } from '../../hooks/addon/index.ts'
import type { Client } from '../client/client.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { listPlans, readPlan, type StoredPlan } from '../installer/plan-store.ts'
import { findCondition } from '../sdk/conditions.ts'
import { describe } from '../sdk/objects.ts'
import { printPlan } from './addon-plan-text.ts'
import { nameOf, openAddon } from './addon-target.ts'
import type { ClusterOptions } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { formatAge, formatTable, printable } from './table.ts'
import { printData, say, section } from './tenant-output.ts'

interface PlanOptions extends ClusterOptions {
  /** Whole, or its beginning. */
  digest?: string
  history?: boolean
  yes?: boolean
}

function stateOf({ spec, status }: AnyAddon, digest: string, stored?: StoredPlan): string {
  const outcome = stored?.outcome && `${stored.outcome} at ${stored.appliedAt}`
  if (digest === status?.installed?.plan && digest !== status.plan?.digest) return `${outcome ?? 'Applied'}, in force`
  if (outcome) return outcome
  if (digest !== status?.plan?.digest) return 'not applied'
  return spec.approval === 'Manual' && spec.approvedPlan !== digest ? 'waits for approval' : 'approved'
}

function noPlan(addon: AnyAddon, what: string): Error {
  const ready = findCondition(addon.status, 'Ready')
  const why = ready ? `${ready.reason}${ready.message ? `: ${ready.message}` : ''}` : 'it has no status yet'
  return new Error(printable(`${describe(addon)} has ${what} (${why})`))
}

function printHistory(addon: AnyAddon, stored: StoredPlan[], output: string | undefined): void {
  const row = (plan: StoredPlan) => [
    plan.digest.slice(0, 19),
    formatAge(plan.createdAt),
    stateOf(addon, plan.digest, plan),
  ]
  if (output) printData({ items: stored }, output)
  else if (stored.length > 0) say(formatTable([['DIGEST', 'AGE', 'STATE'], ...stored.map(row)]))
  else console.error(`${describe(addon)} has no plans of its own.`)
}

export async function showPlan(name: string, options: PlanOptions): Promise<void> {
  const { client, addon } = await openAddon(name, options)
  const stored = await listPlans(client, addon)
  if (options.history) return printHistory(addon, stored, options.output)
  const known = [addon.status?.plan?.digest, addon.status?.installed?.plan, ...stored.map(({ digest }) => digest)]
  const digest = known.find((each) => each?.startsWith(options.digest ?? '')) ?? options.digest
  if (!digest) throw noPlan(addon, 'no plan')
  const plan = await readPlan(client, addon, digest)
  const state = stateOf(
    addon,
    digest,
    stored.find((each) => each.digest === digest),
  )
  if (options.output) printData({ digest, state, ...plan }, options.output)
  else printPlan(plan, digest, state)
}

/** Its own plan, or a neighbour's that moves it too and so needs its approval as well. */
async function waitingPlan(client: Client, addon: AnyAddon, peers: () => Promise<AnyAddon[]>, wanted = '') {
  const own = addon.status?.plan?.digest
  if (own?.startsWith(wanted)) return { digest: own, plan: await readPlan(client, addon, own) }
  for (const { status } of await peers()) {
    const digest = status?.plan?.digest
    const plan = digest?.startsWith(wanted) ? await readPlan(client, addon, digest) : undefined
    if (digest && plan?.releases.some(({ name }) => name === addon.metadata.name)) return { digest, plan }
  }
  throw own ? new Error(`nothing was approved: the plan that waits is ${own}`) : noPlan(addon, 'no plan that waits')
}

export async function approve(name: string, options: PlanOptions): Promise<void> {
  const { client, kind, addon } = await openAddon(name, options)
  if (addon.spec.approval !== 'Manual') return say(`${nameOf(addon)} needs no approval: its spec.approval is Automatic`)
  const peers = () => client.list(kind, { namespace: addon.metadata.namespace })
  const { digest, plan } = await waitingPlan(client, addon, peers, options.digest)
  if (addon.spec.approvedPlan === digest) return say(`${nameOf(addon)} has approved ${digest} already`)
  printPlan(plan, digest, 'waits for approval')
  const owner = gitOwnerOf(addon)
  if (owner) {
    section(`\nTo approve it, set this in ${describe(addon)} in Git:`, [`spec:\n  approvedPlan: ${digest}`])
    throw new Error(printable(`nothing was changed: ${owner} would undo an edit made here`))
  }
  if (!options.dryRun) await confirm('\nApply this plan?', options)
  const patch = { metadata: { uid: addon.metadata.uid }, spec: { approvedPlan: digest } }
  if (options.dryRun !== 'client') await client.patch(kind, addon.metadata, patch)
  say(`${nameOf(addon)} approved${options.dryRun ? ' (dry run)' : ''}`)
}

export async function retry(name: string, options: ClusterOptions): Promise<void> {
  const { client, kind, addon } = await openAddon(name, options)
  const annotations = { [REPLAN_ANNOTATION]: new Date().toISOString() }
  if (options.dryRun !== 'client') await client.patch(kind, addon.metadata, { metadata: { annotations } })
  say(`${nameOf(addon)} will be planned again${options.dryRun ? ' (dry run)' : ''}`)
}
