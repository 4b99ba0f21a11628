import type { Workspace } from '../../hooks/workspace/index.ts'
import { KEEP, type Notice, TRASH_DAYS } from '../../hooks/workspace/pruning.ts'
import type { Client } from '../client/client.ts'
import { Event } from '../client/sync-error.ts'
import { build, timestamp } from '../sdk/index.ts'
import { keyOf, type Survey } from './survey.ts'

const WEBHOOK_TIMEOUT_MS = 10_000
const MOST_FAILURES = 16

export interface Webhook {
  url: URL
  token?: string
}

export type Reason = 'PruneNotice' | 'Pruned'

/** The address is often a secret, so no message quotes it. */
export function webhookFrom(env: NodeJS.ProcessEnv): Webhook | undefined {
  const address = env.LEASEHOLD_WEBHOOK_URL?.trim()
  if (!address) return undefined
  const url = URL.parse(address)
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new Error('LEASEHOLD_WEBHOOK_URL must be an http:// or https:// address, with no user or password in it')
  }
  const token = env.LEASEHOLD_WEBHOOK_TOKEN?.trim()
  if (token && !/^[ -~]+$/.test(token)) throw new Error('LEASEHOLD_WEBHOOK_TOKEN must be one line of ASCII')
  return { url, token }
}

function textOf(reason: Reason, { metadata }: Workspace, notice: Notice, { claims }: Survey): string {
  const { name, namespace } = metadata
  const unused = `The workspace ${namespace}/${name}, unused since ${notice.lastUsed.slice(0, 10)},`
  if (reason === 'PruneNotice') {
    return `${unused} will be deleted after ${notice.after}. To keep it, start it or annotate it with ${KEEP}=true.`
  }
  return claims.has(keyOf(metadata))
    ? `${unused} was deleted. For ${TRASH_DAYS} days, \`leasehold restore ${name} -n ${namespace}\` brings it back.`
    : `${unused} was deleted. It had no files, so nothing is in the trash.`
}

/** Tells owners what is to become of their workspaces. */
export class Messenger {
  readonly #client: Client
  readonly #now: Date
  readonly #webhook: Webhook | undefined
  readonly #survey: Survey
  #failuresInARow = 0

  constructor(client: Client, now: Date, survey: Survey, webhook?: Webhook) {
    this.#survey = survey
    this.#client = client
    this.#now = now
    this.#webhook = webhook
  }

  /** More notices would each cost writes, and count for nothing. */
  get isDown(): boolean {
    return this.#failuresInARow >= MOST_FAILURES
  }

  /** Throws unless every channel took the message. */
  async tell(reason: Reason, workspace: Workspace, notice: Notice): Promise<void> {
    await this.record(reason, workspace, notice)
    if (!this.#webhook) return
    await this.#post(this.#webhook, reason, workspace, notice).catch((error) => {
      this.#failuresInARow++
      throw error
    })
    this.#failuresInARow = 0
  }

  async record(reason: Reason, workspace: Workspace, notice: Notice): Promise<void> {
    const { apiVersion, kind, metadata } = workspace
    const { name, namespace, uid } = metadata
    const event = build(Event, {
      metadata: { name: '', generateName: `${name}-`, namespace },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type: 'Warning',
      reason,
      message: textOf(reason, workspace, notice, this.#survey),
      source: { component: 'leasehold-pruner' },
      firstTimestamp: timestamp(this.#now),
      lastTimestamp: timestamp(this.#now),
      count: 1,
    })
    await this.#client.create(Event, event)
  }

  async #post({ url, token }: Webhook, reason: Reason, workspace: Workspace, notice: Notice): Promise<void> {
    const { name, namespace } = workspace.metadata
    const tenant = this.#survey.tenants.get(namespace ?? '')
    const body = {
      text: textOf(reason, workspace, notice, this.#survey),
      reason,
      namespace,
      name,
      class: workspace.spec.class,
      lastUsed: notice.lastUsed,
      pruneAfter: notice.after,
      tenant: tenant?.metadata.name,
      members: tenant?.spec.members.filter(({ kind, role }) => kind !== 'ServiceAccount' && role !== 'viewer') ?? [],
    }
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      // A redirect to a sign-in page would end in a 200 that told nobody.
      redirect: 'manual',
      signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
    }).catch((error) => {
      throw new Error(`the webhook did not answer (${error.cause?.code ?? error.name})`)
    })
    await response.body?.cancel()
    if (!response.ok) throw new Error(`the webhook answered ${response.status}`)
  }
}
