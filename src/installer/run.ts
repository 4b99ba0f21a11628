import { Stall } from 'leasehold/sdk'
import {
  Job,
  outsideApis,
  Package,
  PROGRESS_ANNOTATION,
  RESULT_ANNOTATION,
  type Result,
  type Task,
  TENANT_ACCOUNT,
} from '../../hooks/addon/index.ts'
import type { Client, Ref } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { apply } from './apply.ts'
import { Discovery } from './discovery.ts'
import { type Helm, HelmError } from './helm.ts'
import { plan } from './plan.ts'
import { Refusal } from './refusal.ts'
import { Secrets } from './secrets.ts'
import { onceAllowed, readAddon, type Session } from './session.ts'
import { uninstall } from './uninstall.ts'

const ServiceAccount = { apiVersion: 'v1', kind: 'ServiceAccount', plural: 'serviceaccounts', namespaced: true }
const LONGEST_MESSAGE = 900

export interface Surroundings {
  client: Client
  helm: Helm
  job: Required<Ref>
  log(line: string): void
  abandon(why: string): void
}

async function prepare({ client, job: { namespace } }: Surroundings): Promise<void> {
  const { apiVersion, kind } = ServiceAccount
  const account = {
    apiVersion,
    kind,
    metadata: { name: TENANT_ACCOUNT, namespace },
    automountServiceAccountToken: false,
  }
  await onceAllowed(() => client.apply(ServiceAccount, account, { force: true }))
}

async function probe({ client, discovery }: Session): Promise<Result['cluster']> {
  const apis: string[] = []
  for (const api of outsideApis(await client.list(Package))) if (await discovery.served(api)) apis.push(api)
  return { version: await discovery.version(), apis }
}

/** Undefined for what another pod may well get past, such as a lost connection. */
function asRefusal(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error
  if (error instanceof Stall) return new Refusal(error.reason, error.message)
  if (error instanceof HelmError) return new Refusal('HelmFailed', error.message)
  if (isApiError(error) && error.code < 500)
    return new Refusal(error.code === 403 ? 'Forbidden' : 'RequestRefused', error.message)
  return undefined
}

/** Does a Job's task and leaves the result on the Job. False asks for another pod. */
export async function runTask(task: Task, surroundings: Surroundings): Promise<boolean> {
  const { client, helm, job, log, abandon } = surroundings
  const secrets = new Secrets()
  // Hidden before it is cut or reflowed, after which a value would no longer be recognised.
  const safe = (text: string) => secrets.hide(text).replace(/\s+/g, ' ').slice(0, LONGEST_MESSAGE)
  const annotate = (key: string, value: string) =>
    client.patch(Job, job, { metadata: { annotations: { [key]: value } } })
  let progress = ''
  const waitingFor = async (what: string) => {
    if (safe(what) === progress) return
    progress = safe(what)
    log(`waiting for ${progress}`)
    await annotate(PROGRESS_ANNOTATION, progress)
  }
  const result: Result = {}
  try {
    if (task.step === 'prepare') return await prepare(surroundings).then(() => true)
    const addon = await onceAllowed(() => readAddon(client, task.addon))
    const session: Session = { client, helm, addon, secrets, discovery: new Discovery(client), waitingFor, abandon }
    if (task.step === 'plan' || task.step === 'probe') result.cluster = await probe(session)
    if (task.step === 'plan') await plan(session, task, result)
    if (task.step === 'apply') await apply(session, task, result)
    if (task.step === 'uninstall') await uninstall(session, task, result)
  } catch (error) {
    const refusal = task.step === 'prepare' ? undefined : asRefusal(error)
    if (!refusal) {
      log(`failed: ${safe(String(error))}`)
      return false
    }
    result.failure = { reason: refusal.reason, message: safe(refusal.message), final: refusal.final }
  }
  log(result.failure ? `${result.failure.reason}: ${result.failure.message}` : `${task.step} done`)
  await annotate(RESULT_ANNOTATION, JSON.stringify(result))
  return true
}
