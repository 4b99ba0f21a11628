import {
  identityOf,
  type KubeObject,
  Namespace,
  reconciling,
  type State,
  type SyncContext,
  stalled,
} from 'leasehold/sdk'
import { AddonInstaller, INSTALLER_NAME } from './installer-settings.ts'
import { type Job, jobFor, type Site, taskOf, withRights } from './job.ts'
import { isClusterWide, jobNamespaceOf } from './names.ts'
import { APPLYING } from './neighbours.ts'
import type { Release } from './package.ts'
import { PROGRESS_ANNOTATION, type Task } from './protocol.ts'
import { failureFor, jobsOf, recorded } from './results.ts'
import type { AddonSpec, AddonStatus, AnyAddon } from './schema.ts'

export interface Step {
  state: State
  children: KubeObject[]
  resyncAfterSeconds?: number
}

type Order<T = Task> = T extends Task ? Omit<T, 'addon'> : never

const REASONS = {
  prepare: 'Preparing',
  probe: 'Planning',
  plan: 'Planning',
  apply: APPLYING,
  uninstall: 'Uninstalling',
}
/** After this long, a Job with no running pod is worth a word. */
const SLOW_START_MS = 45_000

/** An add-on's Jobs: what they have found, and which one comes next. */
export class Steps {
  /** The parent, with the last Job's result in its status. */
  readonly addon: AnyAddon & { status: AddonStatus }
  readonly site: Site
  readonly #now: Date
  readonly #running: Job[]
  /** It stays until its result is seen in the status, so that a lost write of the status loses nothing. */
  readonly #unread: KubeObject[]

  constructor(
    { parent, observed, related, now }: SyncContext<AddonSpec, AddonStatus>,
    releaseOf: (version: string) => Release | undefined = () => undefined,
  ) {
    const installer =
      related.get(AddonInstaller, INSTALLER_NAME) ?? AddonInstaller.read(AddonInstaller.shipped[0] as KubeObject)
    this.site = { settings: installer.spec, namespace: related.get(Namespace, jobNamespaceOf(parent)) }
    const before: AddonStatus = { ...parent.status }
    const { running, unread } = jobsOf(observed, before)
    const status = unread ? recorded(before, unread, { addon: parent, site: this.site, now, releaseOf }) : before
    this.addon = { ...parent, status }
    this.#now = now
    this.#running = running
    this.#unread = unread ? [identityOf(unread)] : []
  }

  get hasPod(): boolean {
    return this.#running.some(
      ({ status }) => status?.active || status?.succeeded || status?.uncountedTerminatedPods?.succeeded?.length,
    )
  }

  /** No Job is needed. */
  rest(state: State, resyncAfterSeconds?: number): Step {
    return { state, children: this.#unread, resyncAfterSeconds }
  }

  /** A release that Helm is changing is seen through, whatever has changed meanwhile. */
  applying(): Step | undefined {
    const begun = ({ metadata, status }: Job) => status?.ready || metadata.annotations?.[PROGRESS_ANNOTATION]
    const job = this.#running.find((running) => taskOf(running).step === 'apply' && begun(running))
    return job && this.#following(job, 'apply', `applying the plan ${this.addon.status.plan?.digest ?? ''}`)
  }

  /** Runs a task, unless it has failed and its time to try again has not come. */
  run(order: Order, doing: string, waits = 0): Step {
    const { addon, site } = this
    const failure = failureFor(addon.status, order.key, site)
    if (failure) {
      const seconds = Math.ceil((Date.parse(failure.retryAt ?? '') - this.#now.getTime()) / 1000)
      if (!(seconds <= 0)) return this.rest(stalled(failure.reason, failure.message), seconds || undefined)
    }
    const { name, namespace, uid = '' } = addon.metadata
    const prepared = isClusterWide(addon) || addon.status.hasAccount
    const task: Task = { ...(prepared ? order : { step: 'prepare', key: order.key }), addon: { name, namespace, uid } }
    if (task.step === 'apply') addon.status.unsettled = true
    const wanted = jobFor(addon, task, site, waits)
    const job = this.#running.find(({ metadata }) => metadata.name === wanted.metadata.name)
    const said = prepared ? doing : "making the installer's account"
    if (job) return this.#following(job, task.step, said, wanted)
    const state = reconciling(REASONS[task.step], `${said}: waiting for Job ${wanted.metadata.name}`)
    return { state, children: [...this.#unread, ...withRights(addon, wanted, task.step)] }
  }

  #following(job: Job, step: Task['step'], doing: string, form = identityOf(job)): Step {
    const { name, namespace, annotations, creationTimestamp } = job.metadata
    const slow = !job.status?.ready && this.#now.getTime() - Date.parse(creationTimestamp ?? '') > SLOW_START_MS
    const why = job.status?.active
      ? `the pod of Job ${name} has not started; see kubectl describe pod -n ${namespace} -l job-name=${name}`
      : `Job ${name} has no pod, as when the quota is full; see kubectl describe job -n ${namespace} ${name}`
    const progress = annotations?.[PROGRESS_ANNOTATION]
    const message = `${doing}: ${slow ? why : `waiting for ${progress ?? `Job ${name}`}`}`
    return {
      state: reconciling(REASONS[step], message),
      children: [...this.#unread, ...withRights(this.addon, form, step)],
    }
  }
}
