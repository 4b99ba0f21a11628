import {
  type CustomKind,
  describe,
  type FinalizeResult,
  isTerminating,
  type ObjectSet,
  type Resource,
  ready,
  reconciling,
  resting,
  Stall,
  type State,
  type SyncContext,
  type SyncResult,
  stalled,
  timestamp,
} from 'leasehold/sdk'
import { FROZEN_LABEL, TIER_LABEL } from '../tenant/labels.ts'
import { releaseOf, versionOf } from './catalogue.ts'
import { type Goal, goalOf } from './goal.ts'
import { settingsOf } from './inputs.ts'
import { Addon, ClusterAddon } from './kinds.ts'
import { isClusterWide, isOrphaning, jobNamespaceOf, REPLAN_ANNOTATION } from './names.ts'
import { offers } from './namespace-rules.ts'
import {
  dependantsOf,
  isUnseen,
  type Neighbours,
  neighboursOf,
  precedes,
  staying,
  WAITING,
  withholding,
} from './neighbours.ts'
import { Package } from './package.ts'
import { resolveAddon, type Situation } from './resolution.ts'
import { failureFor } from './results.ts'
import type { AddonSpec, AddonStatus, AnyAddon, PlanSummary } from './schema.ts'
import { type Step, Steps } from './steps.ts'

type Context = SyncContext<AddonSpec, AddonStatus>

/** While the cluster's version or APIs hold an add-on back, a Job looks at them again this often. */
const PROBE_SECONDS = 6 * 3600
const MOST_DEPENDANTS = 10
const MOST_PODLESS_MS = 60_000

/** One that cannot be read is left out, so that it stalls nobody else. */
function readable<Spec, Status>(related: ObjectSet, kind: CustomKind<Spec, Status>): Resource<Spec, Status>[] {
  return related.list({ ...kind, read: undefined }).flatMap((object) => {
    try {
      return [kind.read(object)]
    } catch (error) {
      if (error instanceof Stall) return []
      throw error
    }
  })
}

/** The freeze refuses whatever a Job writes, even its result. */
const isFrozen = ({ site }: Steps) => Boolean(site.namespace?.metadata.labels?.[FROZEN_LABEL])

function awaitingApproval(addon: AnyAddon, [first]: AnyAddon[], { digest, summary }: PlanSummary): State {
  const whose = first === addon ? '' : ` in ${describe(first as AnyAddon)}, which it changes too,`
  const given = first?.spec.approvedPlan
  const asked = `set spec.approvedPlan${whose} to ${digest} to ${summary}`
  return given && given !== first?.status?.installed?.plan
    ? resting('StaleApproval', `the approved plan is not the present one: ${asked}`)
    : resting('AwaitingApproval', asked)
}

function inPlace(steps: Steps, withdrawn = false): Step {
  const { addon } = steps
  const { status } = addon
  if (status.installed && !withdrawn) status.installed = { ...status.installed, settings: settingsOf(addon) }
  const note = withdrawn ? ', but has left the catalogue' : ''
  return steps.rest(ready(`${addon.spec.package} ${status.installed?.version} is installed${note}`))
}

function pursue(steps: Steps, { moves, uses, changed, awaited, withdrawn, key }: Goal): Step {
  const { addon } = steps
  const { status } = addon
  if (status.plan?.key !== key || awaited) status.plan = undefined
  status.failure = failureFor(status, key, steps.site)
  if (awaited && (moves.length > 0 || !isTerminating(awaited))) {
    const why = isTerminating(awaited) ? 'to finish uninstalling' : 'to be installed or upgraded'
    return steps.rest(resting(WAITING, `waiting for ${describe(awaited)} ${why}`))
  }
  if (moves.length === 0) return inPlace(steps, withdrawn)
  if (isFrozen(steps)) {
    return steps.rest(resting('Frozen', 'its Tenant is frozen, so nothing is planned or applied'))
  }
  const { plan } = status
  if (!plan) return steps.run({ step: 'plan', key, moves, uses }, `planning ${status.target}`, moves.length)
  const approvers = withholding(addon, changed, plan.digest)
  if (approvers.length > 0) return steps.rest(awaitingApproval(addon, approvers, plan))
  const { digest, seal } = plan
  return steps.run({ step: 'apply', key, digest, seal }, `applying the plan ${digest}`, moves.length)
}

function secondsToProbe({ metadata, status }: AnyAddon, now: Date): number {
  const { seenAt = '', replan } = status?.cluster ?? {}
  if (replan !== metadata.annotations?.[REPLAN_ANNOTATION]) return 0
  return Math.ceil((Date.parse(seenAt) - now.getTime()) / 1000) + PROBE_SECONDS
}

function checkPlace({ addon, site: { namespace } }: Steps, { peers }: Neighbours): void {
  if (namespace && !isClusterWide(addon) && !namespace.metadata.labels?.[TIER_LABEL]) {
    throw new Stall(
      'NoTenant',
      `namespace ${namespace.metadata.name} belongs to no Tenant, so no Tier offers it Packages`,
    )
  }
  const rival = peers.find((peer) => peer.spec.package === addon.spec.package && precedes(peer, addon))
  if (rival) throw new Stall('AlreadyInstalled', `${describe(rival)} installs it already`, ['spec', 'package'])
}

function advance(steps: Steps, situation: Situation, neighbours: Neighbours, now: Date): Step {
  const { addon, site } = steps
  const { status } = addon
  const { namespace } = site
  checkPlace(steps, neighbours)
  const offered = namespace && ((name: string) => offers(namespace, name))
  // Until a Job has seen the cluster, it is taken to suit. Planning sees it, and a wrong guess costs only that plan.
  const hopeful = () => resolveAddon({ ...situation, offered })
  const { version: kubeVersion, apis } = status.cluster ?? {}
  const resolution = status.cluster ? resolveAddon({ ...situation, offered, kubeVersion, apis }) : hopeful()
  const chosen = (outcome: typeof resolution) =>
    outcome.solved ? outcome.choices.find((choice) => choice.package === addon.spec.package)?.version : undefined
  const hindered = resolution.solved ? resolution.heldBack : resolution.reason === 'Unsatisfiable'
  const byCluster = status.cluster && hindered && chosen(hopeful()) !== chosen(resolution)
  const probeIn = byCluster && !isFrozen(steps) ? secondsToProbe(addon, now) : undefined
  status.target = chosen(resolution)
  status.heldBack = resolution.solved ? resolution.heldBack : undefined
  if (probeIn !== undefined && probeIn <= 0) return steps.run({ step: 'probe', key: 'probe' }, 'looking at the cluster')
  if (!resolution.solved) {
    status.plan = undefined
    return steps.rest(stalled(resolution.reason, resolution.message), probeIn)
  }
  const packages = new Map(situation.packages.map((each) => [each.metadata.name, each]))
  const goal = goalOf(addon, resolution.choices, packages, neighbours)
  if (!namespace) return steps.rest(reconciling('Preparing', `waiting for Namespace ${jobNamespaceOf(addon)}`))
  const step = pursue(steps, goal)
  return { ...step, resyncAfterSeconds: step.resyncAfterSeconds ?? probeIn }
}

export function sync(context: Context): SyncResult<AddonStatus> {
  const { parent, related, now } = context
  const packages = readable(related, Package)
  const own = packages.find(({ metadata }) => metadata.name === parent.spec.package)
  const steps = new Steps(context, (version) => {
    const entry = versionOf(own, version)
    return entry && releaseOf(entry)
  })
  const { addon } = steps
  const [addons, clusterAddons] = [readable(related, Addon), readable(related, ClusterAddon)]
  const neighbours = neighboursOf(addon, [...addons, ...clusterAddons])
  const dependants = dependantsOf(addon, staying(neighbours))
  addon.status.dependants = dependants.length > 0 ? dependants.slice(0, MOST_DEPENDANTS) : undefined
  try {
    if (!own && !addon.status.installed) related.require(Package, parent.spec.package, ['spec', 'package'])
    const step = steps.applying() ?? advance(steps, { addon, packages, addons, clusterAddons }, neighbours, now)
    return { ...step, status: addon.status }
  } catch (error) {
    // Returned rather than thrown, so that a Job's result still reaches the status.
    if (!(error instanceof Stall)) throw error
    const status = { ...addon.status, target: undefined, plan: undefined }
    return { ...steps.rest(stalled(error.reason, error.detail, error.path)), status }
  }
}

/** A Job that cannot work, as for a mistyped account, must not hold an add-on whose release no Job has ever seen. */
function givesUp(steps: Steps, state: State, now: Date): boolean {
  const { addon, site } = steps
  const { status } = addon
  if (!isUnseen(addon)) return false
  if (!isClusterWide(addon) && !site.namespace?.metadata.labels?.[TIER_LABEL]) return true
  if (state.type === 'Stalled') return ['JobFailed', 'Forbidden'].includes(state.reason)
  status.podlessSince = steps.hasPod ? undefined : (status.podlessSince ?? timestamp(now))
  return now.getTime() - Date.parse(status.podlessSince ?? '') >= MOST_PODLESS_MS
}

export function finalize(context: Context): FinalizeResult<AddonStatus> {
  const steps = new Steps(context)
  const { status } = steps.addon
  const { namespace } = steps.site
  // No Job can be made in a namespace that is going. An Addon's release goes with it.
  if (!namespace || isTerminating(namespace)) return { status }
  if (isOrphaning(steps.addon)) status.uninstalled = true
  if (status.uninstalled) return { status }
  if (isFrozen(steps))
    return { status: { ...status, podlessSince: undefined }, waitingFor: 'its frozen Tenant to be unfrozen' }
  const { state, children } = steps.applying() ?? steps.run({ step: 'uninstall', key: 'uninstall' }, 'uninstalling', 1)
  if (givesUp(steps, state, context.now)) return { status: { ...status, uninstalled: true } }
  const waitingFor =
    state.type === 'Stalled'
      ? `another try, since ${state.message}`
      : state.message.replace(/^.*?: (waiting for )?/, '')
  return { children, status, waitingFor }
}
