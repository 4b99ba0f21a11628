import type { Hook } from './hook.ts'
import { describe, isKind, type KubeObject } from './objects.ts'
import type { HookRequest, HookResponse } from './protocol.ts'
import { type RenderOptions, rounds } from './render.ts'
import { sync } from './respond.ts'
import { formatPath } from './stall.ts'
import { writeLoopsIn } from './write-loops.ts'

/** A parent that asks for no resync gets one after this long in any case. */
const IDLE_RESYNC_SECONDS = 1800

function firstDifference(a: unknown, b: unknown, path: (string | number)[] = []): string | undefined {
  if (JSON.stringify(a) === JSON.stringify(b)) return undefined
  if (typeof a === 'object' && typeof b === 'object' && a && b) {
    for (const key of new Set([...Object.keys(a), ...Object.keys(b)])) {
      const step = Array.isArray(a) ? Number(key) : key
      const inner = firstDifference(Reflect.get(a, key), Reflect.get(b, key), [...path, step])
      if (inner) return inner
    }
  }
  return `${formatPath(path)} is ${JSON.stringify(a)}, then ${JSON.stringify(b)}`
}

/** Two calls in a row can read the same time, so the machine's clock is moved for the second. */
function aYearLater<T>(work: () => T): T {
  const RealDate = Date
  const now = () => RealDate.now() + 366 * 86_400_000 + 3_661_000
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args) => Reflect.construct(target, args.length > 0 ? args : [now()]),
    get: (target, key) => (key === 'now' ? now : Reflect.get(target, key)),
  })
  try {
    return work()
  } finally {
    globalThis.Date = RealDate
  }
}

const syncOnCopy: typeof sync = (hook, request, now) => sync(hook, structuredClone(request), now)

function impurity(hook: Hook, request: HookRequest, now: Date): string[] {
  const given = structuredClone(request)
  const first = structuredClone(sync(hook, given, now).response)
  const changed = firstDifference(request, given)
  if (changed) return [`impure: it changes its input: ${changed}`]
  const second = aYearLater(() => syncOnCopy(hook, request, now).response)
  const differs = firstDifference(first, second)
  return differs ? [`not deterministic: for the same request, ${differs}`] : []
}

/** Until the resync that it asks for, nothing that would be written may depend on the time. */
function heartbeat(
  hook: Hook,
  request: HookRequest,
  { status, children, resyncAfterSeconds }: HookResponse,
  now: Date,
) {
  const seconds = Math.min(resyncAfterSeconds ?? IDLE_RESYNC_SECONDS, IDLE_RESYNC_SECONDS) / 2
  const later = sync(hook, request, new Date(now.getTime() + seconds * 1000)).response
  const differs = firstDifference({ status, children }, { status: later.status, children: later.children })
  return differs ? [`write loop: at rest, ${differs} ${seconds} seconds later`] : []
}

function loopsIn(hook: Hook, children: readonly KubeObject[]): string[] {
  const updated = hook.behaviour.children.filter(({ update }) => update !== 'OnDelete')
  return children
    .filter((child) => updated.some(({ kind }) => isKind(kind, child)))
    .flatMap((child) => writeLoopsIn(child).map((fault) => `write loop: ${describe(child)}: ${fault}`))
}

/**
 * Runs a hook from a new parent until it rests, and returns its faults as sentences: an empty list is a pass. It checks
 * that each sync is pure and deterministic, that the answers converge, and that nothing would be written at rest.
 */
export function checkHook(hook: Hook, parent: KubeObject, options: Partial<RenderOptions> = {}): string[] {
  const { now = new Date(), related } = options
  const answers: HookResponse[] = []
  for (const { request, answer, atRest } of rounds(hook, parent, { now, related }, syncOnCopy)) {
    if (answer.outcome === 'error') return [`it throws: ${answer.thrown}`]
    if (answer.outcome === 'stalled') return [`it stalls: ${answer.response.status.conditions[0]?.message}`]
    const faults = impurity(hook, request, now)
    if (faults.length > 0) return faults
    if (atRest) return [...heartbeat(hook, request, answer.response, now), ...loopsIn(hook, answer.response.children)]
    answers.push(answer.response)
  }
  return [`does not converge: after ${answers.length} syncs, ${firstDifference(answers.at(-2), answers.at(-1))}`]
}
