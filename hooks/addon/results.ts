import { isTerminating, type ObjectSet, timestamp } from 'leasehold/sdk'
import { Job, type Site, siteKey, taskOf } from './job.ts'
import { REPLAN_ANNOTATION } from './names.ts'
import type { Release } from './package.ts'
import { planName } from './plan.ts'
import { PROGRESS_ANNOTATION, parseResult, RESULT_ANNOTATION, type Result, type Task } from './protocol.ts'
import type { AddonStatus, AnyAddon, Failure } from './schema.ts'

const FIRST_RETRY_SECONDS = 15
const LONGEST_RETRY_SECONDS = { uninstall: 300, other: 6 * 3600 }

const endOf = ({ status }: Job) =>
  status?.conditions?.find(({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'))

export function jobsOf(observed: ObjectSet, status: AddonStatus): { running: Job[]; unread?: Job } {
  const jobs = observed.list(Job).filter((job) => !isTerminating(job))
  const age = ({ metadata }: Job) => `${metadata.creationTimestamp} ${metadata.name}`
  const last = jobs.filter(endOf).sort((a, b) => age(b).localeCompare(age(a)))[0]
  return {
    running: jobs.filter((job) => !endOf(job)),
    unread: last?.metadata.uid === status.lastJob ? undefined : last,
  }
}

/** Whether a result holds what its step is for. */
function answers(step: Task['step'], { failure, plan, installed, cluster }: Result): boolean {
  const wanted = { prepare: true, uninstall: true, probe: cluster, plan: plan ?? installed, apply: installed }
  return Boolean(failure ?? wanted[step])
}

function resultOf(job: Job): Result {
  const { step } = taskOf(job)
  const end = endOf(job)
  // That one has no right to annotate itself.
  if (step === 'prepare' && end?.type === 'Complete') return {}
  const result = parseResult(job.metadata.annotations?.[RESULT_ANNOTATION])
  if (result && answers(step, result)) return result
  const progress = job.metadata.annotations?.[PROGRESS_ANNOTATION]?.slice(0, 900)
  const when = progress ? `while waiting for ${progress}` : 'without a result'
  const message = `Job ${job.metadata.name} ended ${when}: ${end?.message ?? end?.type}`
  return { failure: { reason: 'JobFailed', message } }
}

/** A failed release is not tried again for the same end, even by another way, as when its dependencies got installed. */
const finalKey = (key: string) => key.split('-')[0] as string
/** Any other failure is forgotten when the installer's settings change, which may be its cure. */
const passingKey = (key: string, site: Site) => `${key}-${siteKey(site)}`

export function failureFor({ failure }: AddonStatus, key: string, site: Site): Failure | undefined {
  return failure?.key === finalKey(key) || failure?.key === passingKey(key, site) ? failure : undefined
}

export interface Reading {
  addon: AnyAddon
  site: Site
  now: Date
  releaseOf(version: string): Release | undefined
}

function failed(
  before: AddonStatus,
  { step, key }: Task,
  cause: NonNullable<Result['failure']>,
  { site, now }: Reading,
): AddonStatus {
  const { reason, message, final } = cause
  const count = (failureFor(before, key, site)?.count ?? 0) + 1
  const unsettled = reason === 'RollbackFailed' || undefined
  if (final) return { failure: { key: finalKey(key), reason, message, count }, unsettled }
  const longest = LONGEST_RETRY_SECONDS[step === 'uninstall' ? step : 'other']
  const retryAt = timestamp(new Date(now.getTime() + 1000 * Math.min(longest, FIRST_RETRY_SECONDS * 2 ** (count - 1))))
  // A Job that could not even answer may have lost its account.
  const hasAccount = reason === 'JobFailed' ? undefined : before.hasAccount
  return { failure: { key: passingKey(key, site), reason, message, count, retryAt }, hasAccount, plan: undefined }
}

function asInstalled({ version, inputs, plan }: NonNullable<Result['found']>, { releaseOf }: Reading) {
  return { ...(releaseOf(version) ?? { version }), inputs, plan }
}

function succeeded({ step, key }: Task, { plan, installed }: Result, reading: Reading): AddonStatus {
  const { addon } = reading
  if (step === 'prepare') return { hasAccount: true }
  if (step === 'uninstall') return { uninstalled: true }
  if (installed) {
    return { installed: asInstalled(installed, reading), plan: undefined, failure: undefined, unsettled: undefined }
  }
  return plan ? { plan: { ...plan, configMap: planName(addon.metadata.name, plan.digest), key } } : {}
}

/** The status once a finished Job's result is in it. */
export function recorded(before: AddonStatus, job: Job, reading: Reading): AddonStatus {
  const task = taskOf(job)
  const result = resultOf(job)
  const { failure, found, cluster, namespace = before.namespace } = result
  const replan = reading.addon.metadata.annotations?.[REPLAN_ANNOTATION]
  return {
    ...before,
    lastJob: job.metadata.uid,
    namespace,
    podlessSince: undefined,
    // This changes the goal's key, so a plan that was made without knowing it is made again.
    installed: found && found.inputs !== before.installed?.inputs ? asInstalled(found, reading) : before.installed,
    cluster: cluster ? { ...cluster, seenAt: timestamp(reading.now), replan } : before.cluster,
    ...(failure ? failed(before, task, failure, reading) : succeeded(task, result, reading)),
  }
}
