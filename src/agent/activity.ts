import type { IdleRules } from '../../hooks/workspace/layout.ts'
import type { Sample } from './sample.ts'

/** Work is judged over this many intervals, so that an idle program's housekeeping does not count. */
const WINDOW = 6
/** Well above what the kubelet's probes send. */
const TRANSFER_BYTES_PER_SECOND = 20_000
/** A single keepalive is no input, however short the interval. */
const SHORTEST_INPUT_SPAN_MS = 10_000

function growth(before: Map<string, number>, after: Map<string, number>): number {
  let sum = 0
  for (const [name, count] of after) sum += Math.max(0, count - (before.get(name) ?? 0))
  return sum
}

/** Tells use from rest, given one sample after another. */
export class Activity {
  readonly #rules: IdleRules
  readonly #recent: { sample: Sample; cpu: number }[] = []

  constructor(rules: IdleRules) {
    this.#rules = rules
  }

  /** Until then, work may be going on unseen. */
  get hasSeenEnough(): boolean {
    return this.#recent.length > WINDOW
  }

  /** What kind of use has gone on up to this sample, if any. */
  seenIn(sample: Sample): string | undefined {
    const recent = this.#recent
    const previous = recent.at(-1)?.sample ?? sample
    recent.push({ sample, cpu: growth(previous.cpuMilliseconds, sample.cpuMilliseconds) })
    if (recent.length > WINDOW + 1) recent.shift()
    if (sample.keptAwake) return 'keep-awake'
    const minutes = Math.max(sample.time - previous.time, SHORTEST_INPUT_SPAN_MS) / 60_000
    if (growth(previous.inputBytes, sample.inputBytes) > this.#rules.inputBytesPerMinute * minutes) return 'input'
    const first = recent[0]?.sample ?? sample
    // As if the window were full, or a moment's housekeeping just after the agent has restarted would count.
    const seconds = (((sample.time - first.time) / 1000) * WINDOW) / Math.max(1, recent.length - 1)
    const cpu = recent.slice(1).reduce((sum, entry) => sum + entry.cpu, 0)
    if (cpu > this.#rules.busyMillicores * seconds) return 'computing'
    if (sample.networkBytes - first.networkBytes > TRANSFER_BYTES_PER_SECOND * seconds) return 'a transfer'
    // A job that a crowded node or a slow disk starves uses little CPU, and is work all the same.
    // It need not be one process, because a build's compilers come and go.
    const waited = recent.filter((entry) => entry.sample.unfinished.size > 0).length
    return sample.unfinished.size > 0 && waited > WINDOW / 2 ? 'a waiting job' : undefined
  }
}

/** From the scheduled stop on, it need only be quiet for this long. */
const QUIET_SECONDS_WHEN_DUE = 300

/** How long it must have been quiet to be stopped at `now`. */
export function quietSecondsNeeded({ seconds }: IdleRules, stopAt: number, now: number): number {
  return Math.min(
    seconds || Number.POSITIVE_INFINITY,
    now >= stopAt ? QUIET_SECONDS_WHEN_DUE : Number.POSITIVE_INFINITY,
  )
}

const LONGEST_NOTICE_MS = 600_000

/** The time of the idle stop, once it is near enough to announce. Most pauses end sooner, and so cost no write. */
export function stopToAnnounce({ seconds }: IdleRules, stopAt: number, lastUse: number, now: number) {
  const idleAt = lastUse + seconds * 1000
  const near = now >= idleAt - Math.min((seconds * 1000) / 3, LONGEST_NOTICE_MS)
  // Status shows a scheduled stop from the start.
  return seconds > 0 && near && !(stopAt <= idleAt) ? idleAt : undefined
}

export interface Use {
  time: number
  kind: string
}

const WORK = ['computing', 'a transfer', 'a waiting job', 'the GPU', 'setup']
const REST_MS = 60_000

/** A start makes work of its own, such as a build. Work is somebody's only if it follows a rest. */
export function showsSomeone({ seconds }: IdleRules, before: Use, use: Use): boolean {
  if (use === before) return false
  return !WORK.includes(use.kind) || use.time - before.time >= Math.min(REST_MS, seconds * 500 || REST_MS)
}
