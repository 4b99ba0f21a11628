import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  AGENT_CONTAINER,
  hasAnswered,
  intentOf,
  type Problem,
  podName,
  requestOf,
  STEP_PREFIX,
  WORKSPACE_LABEL,
  Workspace,
  workspaceHook,
} from '../../../hooks/workspace/index.ts'
import { controllerOf, findCondition, isTerminating, Pod } from '../../sdk/index.ts'
import type { Client, Ref } from '../client.ts'
import { ignoring, UnreachableError } from '../errors.ts'
import { logs } from '../pod-logs.ts'
import { relink } from '../relink.ts'
import { lastSyncError } from '../sync-error.ts'
import { watchOne } from '../watch.ts'
import { findClaim, request } from './lifecycle.ts'

const POLL_MS = 500
/** A refusal counts only once it has lasted this long, because the status may tell of an earlier attempt. */
const SETTLE_MS = 1500
const SILENCE_MS = 10_000
/** Each takes a request. */
const MOST_EXPLAINED = 20

/** A workspace that will not get there until somebody changes something. */
export class WorkspaceTrouble extends Error {
  readonly reason: string
  readonly problems: Problem[]

  constructor(reason: string, message: string, problems: Problem[] = []) {
    super(message)
    this.reason = reason
    this.problems = problems
  }
}

export interface WaitOptions {
  signal?: AbortSignal
  /** Hears each step once. */
  onStep(text: string): void
}

export function podOf(workspace: Workspace): Ref {
  return { name: podName(workspace), namespace: workspace.metadata.namespace }
}

/** Metacontroller's own words before the API server's say nothing to a user. */
const causeIn = (event: string) => event.replace(/^Sync error: (?:can't reconcile children for \S+ \S+: )?/, '')

/** Why the pods of some workspaces were refused, which their status cannot say. */
export async function refusalsOf(client: Client, workspaces: Workspace[]): Promise<Map<Workspace, string | undefined>> {
  const refused = workspaces.filter(({ status }) => findCondition(status, 'Ready')?.reason === 'PodRefused')
  const causes = refused.slice(0, MOST_EXPLAINED).map(async (workspace) => {
    const event = await lastSyncError(client, workspace, workspace.status?.since)
    return [workspace, event && causeIn(event)] as const
  })
  return new Map(await Promise.all(causes))
}

class Wait {
  readonly #client: Client
  readonly #onStep: (text: string) => void
  readonly #said = new Set<string>()
  readonly #ended = new AbortController()
  readonly #signal: AbortSignal
  #latest: Workspace
  #reason: string | undefined
  #reasonSince = Date.now()
  #claimIsOurs = false
  #following = false
  #lastStep = 'no answer'

  constructor(client: Client, workspace: Workspace, { signal, onStep }: WaitOptions) {
    this.#client = client
    this.#latest = workspace
    this.#onStep = onStep
    this.#signal = this.#ended.signal
    // AbortSignal.any would let the garbage collector take a timeout before it fires.
    signal?.addEventListener('abort', () => this.#ended.abort(), { signal: this.#signal })
    if (signal?.aborted) this.#ended.abort()
  }

  async until(goal: 'Running' | 'Stopped'): Promise<Workspace> {
    try {
      const reached = await Promise.race([this.#follow(goal), this.#poll(goal)])
      if (reached) return reached
      throw new WorkspaceTrouble('TimedOut', `timed out while it carries on; its last step: ${this.#lastStep}`)
    } finally {
      this.#ended.abort()
    }
  }

  #say(text: string): void {
    if (!text || this.#said.has(text) || this.#signal.aborted) return
    this.#said.add(text)
    this.#lastStep = text
    this.#onStep(text)
  }

  async #follow(goal: 'Running' | 'Stopped'): Promise<Workspace | undefined> {
    const asked = this.#latest
    for await (const seen of watchOne(this.#client, Workspace, asked.metadata, this.#signal)) {
      if (!seen || seen.metadata.uid !== asked.metadata.uid || isTerminating(seen)) {
        throw new WorkspaceTrouble('Deleted', 'it was deleted meanwhile')
      }
      this.#latest = seen
      if (hasAnswered(seen) && this.#hasReached(seen, goal, asked)) return seen
    }
  }

  #hasReached(seen: Workspace, goal: 'Running' | 'Stopped', asked: Workspace): boolean {
    const { phase, problems } = seen.status ?? {}
    const changed = requestOf(seen)?.at !== requestOf(asked)?.at || seen.spec.started !== asked.spec.started
    if (changed && intentOf(seen, undefined).run !== (goal === 'Running')) {
      throw new WorkspaceTrouble('Overruled', `somebody ${goal === 'Running' ? 'stopped' : 'started'} it meanwhile`)
    }
    const stalled = findCondition(seen.status, 'Stalled')
    if (phase === goal && (goal === 'Stopped' || !stalled)) return true
    if (stalled) throw new WorkspaceTrouble(stalled.reason, stalled.message, problems)
    const { reason, message = '' } = findCondition(seen.status, 'Ready') ?? {}
    if (reason !== this.#reason) [this.#reason, this.#reasonSince] = [reason, Date.now()]
    if (!reason?.endsWith('Refused')) this.#say(message)
    if (reason === 'SettingUp') this.#followAgent()
    return false
  }

  /** Steps are a courtesy, so a log that cannot be read is no fault. */
  async #followAgent(): Promise<void> {
    if (this.#following) return
    this.#following = true
    try {
      const options = { container: AGENT_CONTAINER, follow: true, signal: this.#signal }
      for await (const line of createInterface({ input: await logs(this.#client, podOf(this.#latest), options) })) {
        const step = line.startsWith(STEP_PREFIX) ? line.slice(STEP_PREFIX.length) : ''
        if (step !== 'Ready') this.#say(step)
      }
    } catch {}
    this.#following = false
  }

  /** What no status tells: a claim to relink, a refused child, a controller that is not there. */
  async #poll(goal: 'Running' | 'Stopped'): Promise<undefined> {
    while (!this.#signal.aborted) {
      await this.#look(goal).catch((error) => {
        // The watch rides out a break in the network, and reports one that lasts.
        if (!(error instanceof UnreachableError)) ignoring(409, 500, 502, 503, 504)(error)
      })
      await sleep(POLL_MS, null, { signal: this.#signal }).catch(() => {})
    }
  }

  async #look(goal: 'Running' | 'Stopped'): Promise<void> {
    if (goal === 'Running' && !this.#claimIsOurs && !(await this.#reclaim())) return
    const [workspace, waited] = [this.#latest, Date.now() - this.#reasonSince]
    if (!this.#reason && waited > SILENCE_MS) {
      const cause = await lastSyncError(this.#client, workspace)
      this.#say(`Leasehold's controller has not answered; ${cause ? causeIn(cause) : 'it may be busy or down'}`)
    }
    if (!this.#reason?.endsWith('Refused') || waited < SETTLE_MS) return
    const absent =
      this.#reason === 'PodRefused' ? !(await this.#client.find(Pod, podOf(workspace))) : !this.#claimIsOurs
    const cause = absent && (await lastSyncError(this.#client, workspace))
    if (cause) throw new WorkspaceTrouble(this.#reason, `${causeIn(cause)}\nIt starts by itself once that is mended.`)
    if (absent) this.#say(findCondition(workspace.status, 'Ready')?.message ?? '')
  }

  /** Gives the Workspace the claim that an earlier one of its name left. False while that has to wait. */
  async #reclaim(): Promise<boolean> {
    const workspace = this.#latest
    const claim = await findClaim(this.#client, workspace)
    if (claim?.metadata.labels?.[WORKSPACE_LABEL] !== workspace.metadata.name) return true
    const owner = controllerOf(claim)
    this.#claimIsOurs = owner?.uid === workspace.metadata.uid
    if (this.#claimIsOurs) return true
    if (owner || isTerminating(claim)) this.#say(`waiting for an earlier workspace to let go of ${claim.metadata.name}`)
    else await relink(this.#client, workspaceHook, workspace, claim)
    return false
  }
}

/** Waits for the answer to a workspace's latest request. Throws a WorkspaceTrouble as soon as there is one. */
export function waitUntil(client: Client, workspace: Workspace, goal: 'Running' | 'Stopped', options: WaitOptions) {
  return new Wait(client, workspace, options).until(goal)
}

/** Starts a workspace, unless it runs and is meant to. */
export async function askToRun(client: Client, workspace: Workspace, size?: string): Promise<Workspace> {
  const settled = workspace.status?.phase === 'Running' && intentOf(workspace, undefined).run && size === undefined
  return settled ? workspace : request(client, workspace, 'start', size)
}
