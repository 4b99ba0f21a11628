import pMap from 'p-map'
import { Workspace } from '../../hooks/workspace/index.ts'
import { DAY_MS, NOTICE_ANNOTATION, type Notice } from '../../hooks/workspace/pruning.ts'
import type { Client } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { emptyClaim, unmark } from '../client/workspaces/trash.ts'
import type { KubeObject } from '../sdk/index.ts'
import { deleteClaimless, deleteUnused } from './delete-unused.ts'
import { advance, type Deletions, type Ledger, MOST_WAITS, openLedger } from './ledger.ts'
import { Messenger, type Webhook } from './messenger.ts'
import { type ClaimStep, planClaims, planWorkspaces, type WorkspaceStep, waitOf } from './plan.ts'
import { survey } from './survey.ts'

const AT_ONCE = 8
/** Few enough for a run to end before the next is due, even if the webhook never answers. */
const MOST_NOTICES = 1000

export interface PruneOptions {
  now: Date
  /** The most to delete in a day. */
  limits: Deletions
  /** A longer time between two runs may be a jump of the clock, and is not counted. */
  maxGapMs: number
  webhook?: Webhook
  /** Hears each outcome as it happens, so that a run that is cut short has still logged what it did. */
  report(line: Line): void
  warn(message: string): void
}

export interface Line {
  outcome: 'kept' | 'withdrawn' | 'notified' | 'waiting' | 'deleted' | 'emptied' | 'unmarked' | 'limited' | 'failed'
  kind: string
  namespace?: string
  name: string
  detail: string
}

type Step = WorkspaceStep | ClaimStep
type Deletion = Extract<Step, { do: 'delete' | 'empty' }>
type Result = [Line['outcome'], detail: string]

const isDeletion = (step: Step): step is Deletion => step.do === 'delete' || step.do === 'empty'
const limitOf = (step: Deletion): keyof Deletions => (step.do === 'delete' ? 'workspaces' : 'claims')
const subjectOf = (step: Step): KubeObject => ('workspace' in step ? step.workspace : step.claim)

/** Says why the object stays, if it does. */
function remove(client: Client, step: Deletion, now: Date): Promise<string | undefined> {
  if (step.do === 'empty') return emptyClaim(client, step.claim)
  return step.claim ? deleteUnused(client, step.workspace, step.claim, now) : deleteClaimless(client, step.workspace)
}

class Run {
  readonly #client: Client
  readonly #options: PruneOptions
  readonly #ledger: Ledger
  readonly #counted: number
  readonly #messenger: Messenger
  #notices: number

  constructor(client: Client, options: PruneOptions, ledger: Ledger, counted: number, messenger: Messenger) {
    this.#client = client
    this.#options = options
    this.#ledger = ledger
    this.#counted = counted
    this.#messenger = messenger
    this.#notices = Math.min(MOST_NOTICES, MOST_WAITS - Object.keys(ledger.waits).length)
  }

  /** One object's trouble does not keep the others waiting. */
  async take(step: Step): Promise<void> {
    const result = isDeletion(step) ? this.#delete(step) : this.#tend(step)
    const [outcome, detail] = await result.catch((error): Result => {
      return isApiError(error, 404, 409) ? ['kept', 'it changed during this run'] : ['failed', error.message]
    })
    const { kind, metadata } = subjectOf(step)
    this.#options.report({ outcome, kind, namespace: metadata.namespace, name: metadata.name, detail })
  }

  async #tend(step: Exclude<Step, Deletion>): Promise<Result> {
    switch (step.do) {
      case 'keep':
        return ['kept', step.why]
      case 'unmark':
        await unmark(this.#client, step.claim)
        return ['unmarked', 'its workspace exists']
      case 'withdraw':
        await this.#annotate(step.workspace, undefined)
        return ['withdrawn', 'its notice no longer holds']
      case 'notify':
        return this.#notify(step.workspace, step.notice)
      case 'wait':
        return 'notice' in step ? this.#remind(step) : ['waiting', `to be emptied after ${step.after}`]
    }
  }

  #annotate({ metadata }: Workspace, notice: Notice | undefined) {
    const annotations = { [NOTICE_ANNOTATION]: notice ? JSON.stringify(notice) : null }
    const { resourceVersion } = metadata
    return this.#client.patch(Workspace, metadata, { metadata: { resourceVersion, annotations } })
  }

  async #notify(workspace: Workspace, notice: Notice): Promise<Result> {
    if (this.#messenger.isDown || this.#notices-- <= 0) return ['kept', 'its notice is left to a later run']
    await this.#annotate(workspace, notice)
    await this.#messenger.tell('PruneNotice', workspace, notice)
    // Only now does its time begin to count.
    this.#ledger.waits[waitOf(notice)] = 0
    return ['notified', `last used ${notice.lastUsed}, to be deleted after ${notice.after}`]
  }

  /** Events expire, so there is a new one each day. */
  async #remind({ workspace, notice, wait }: Extract<WorkspaceStep, { do: 'wait' }>): Promise<Result> {
    const waited = this.#ledger.waits[wait] ?? 0
    if (Math.floor(waited / DAY_MS) > Math.floor((waited - this.#counted) / DAY_MS)) {
      await this.#messenger.record('PruneNotice', workspace, notice)
    }
    return ['waiting', `to be deleted after ${notice.after}`]
  }

  async #delete(step: Deletion): Promise<Result> {
    const { day, waits } = this.#ledger
    const { limits, now } = this.#options
    const limit = limitOf(step)
    if (day[limit] >= limits[limit]) return ['limited', `due, but the limit is ${limits[limit]} a day`]
    const obstacle = await remove(this.#client, step, now).catch((error) => {
      // With no clear refusal, it may have gone.
      if (!isApiError(error) || error.code >= 500) day[limit]++
      throw error
    })
    delete waits[step.wait]
    if (obstacle) return ['kept', obstacle]
    day[limit]++
    if (step.do === 'empty') return ['emptied', 'its files are gone']
    await this.#messenger
      .tell('Pruned', step.workspace, step.notice)
      .catch((error) =>
        this.#options.warn(`the owner of ${step.workspace.metadata.name} was not told: ${error.message}`),
      )
    return [
      'deleted',
      `last used ${step.notice.lastUsed}; ${step.claim ? 'its files are in the trash' : 'it had no files'}`,
    ]
  }
}

/** The waits that go on, and new ones for trash while there is room. A notice's begins once it is delivered. */
function carried(steps: Step[], before: Ledger['waits']): Ledger['waits'] {
  const named = steps.flatMap((step) => ('wait' in step ? [step.wait] : []))
  const inOrder = [...named.filter((id) => id in before), ...named.filter((id) => !(id in before))]
  return Object.fromEntries(inOrder.slice(0, MOST_WAITS).map((id) => [id, before[id] ?? 0]))
}

/** One pass over the cluster. With a dry-run client it changes nothing, and calls no webhook. */
export async function prune(client: Client, options: PruneOptions): Promise<void> {
  const { now, maxGapMs, limits } = options
  const { before, save } = await openLedger(client)
  const { ledger, step: counted } = advance(before, now, maxGapMs)
  if (before && counted !== ledger.at - before.at) {
    options.warn(`the time since the last run, at ${new Date(before.at).toISOString()}, counts toward no wait`)
  }
  const surveyed = await survey(client)
  const moment = { now, waits: ledger.waits, marginMs: maxGapMs }
  const steps = [...planWorkspaces(surveyed, moment), ...planClaims(surveyed, moment)]
  const deletions = steps.filter(isDeletion)
  ledger.waits = carried(steps, ledger.waits)

  // Charged in advance, so that neither a crash nor a second pruner gets past the limits.
  const charged = { ...ledger.day }
  for (const limit of deletions.map(limitOf)) if (charged[limit] < limits[limit]) charged[limit]++
  const record = client.options.dryRun ? async () => {} : save
  await record({ ...ledger, day: charged })

  const messenger = new Messenger(client, now, surveyed, client.options.dryRun ? undefined : options.webhook)
  const run = new Run(client, options, ledger, counted, messenger)
  // First, while the survey is fresh.
  for (const deletion of deletions) await run.take(deletion)
  const others = steps.filter((step) => !isDeletion(step))
  await pMap(others, (step) => run.take(step), { concurrency: AT_ONCE })
  await record(ledger)
}
