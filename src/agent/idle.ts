import { existsSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  type AgentConfig,
  DEFAULT_IDLE,
  EDITOR_PORT,
  type IdleRules,
  RUN_ROOT,
  STOP_AT,
  TOOLS,
} from '../../hooks/workspace/layout.ts'
import { Activity, quietSecondsNeeded, showsSomeone, stopToAnnounce, type Use } from './activity.ts'
import { type GpuSources, gpuIsBusy } from './gpu.ts'
import { TOOLBOX_SOURCE } from './places.ts'
import { hasReported, type Resting, type RestReport, reportRest, restingAsReported } from './report.ts'
import { type Sources, takeSample } from './sample.ts'

const SOURCES: Sources & GpuSources = {
  proc: '/proc',
  sys: '/sys',
  inContainer: `${TOOLS}/in-container`,
  run: RUN_ROOT,
  editorPort: EDITOR_PORT,
  receivedBytes: `${TOOLBOX_SOURCE}/bin/received-bytes`,
}
const LONGEST_INTERVAL_SECONDS = 10
/** A crash of the agent wipes its report from the pod's status. */
const REPEAT_MS = 1_800_000
/** Asking a GPU takes CPU time, which must not look like work. */
const GPU_EVERY_SAMPLES = 3
/** The kubelet starts a container again at once if it has run this long. Until then, the agent would see nothing. */
const BACKOFF_FORGOTTEN_SECONDS = 610
/** Exists once somebody has used this pod. */
const VISITED = `${RUN_ROOT}/visited`

const intervalFor = ({ seconds }: IdleRules) =>
  Math.max(1, Math.min(seconds / 10 || LONGEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS))

let blind = false

function noteVisit(): void {
  if (!existsSync(VISITED)) writeFileSync(VISITED, '')
}

function latestUse(activity: Activity, before: Use, askGpu: boolean): Use {
  try {
    const sample = takeSample(SOURCES)
    if (sample.lastInput > 0) noteVisit()
    const kind = activity.seenIn(sample) ?? (askGpu && gpuIsBusy(SOURCES) && 'the GPU')
    if (kind) return { time: sample.time, kind }
    return sample.lastInput > before.time ? { time: sample.lastInput, kind: 'input' } : before
  } catch (error) {
    if (!blind) console.error(`what cannot be measured counts as use: ${error}`)
    blind = true
    return { time: Date.now(), kind: 'a failed measurement' }
  }
}

interface News {
  why: string
  report: RestReport
  resting?: Resting
}

/** What the hook must hear, given what it heard last. */
function newsOf(rules: IdleRules, stopAt: number, use: Use, resting: Resting | undefined): News | undefined {
  if (resting && use !== resting.use) return { why: `In use again: ${use.kind}`, report: { idle: false } }
  const now = Date.now()
  const since = `since ${use.kind} at ${new Date(use.time).toISOString()}`
  const isIdle = resting?.reportedAt
    ? now - resting.reportedAt >= REPEAT_MS
    : now - use.time >= quietSecondsNeeded(rules, stopAt, now) * 1000
  if (isIdle) {
    const report = { idle: true, unused: !existsSync(VISITED) || undefined }
    return { why: `Idle ${since}`, report, resting: { use, reportedAt: now } }
  }
  const idleAt = !resting && stopToAnnounce(rules, stopAt, use.time, now)
  if (!idleAt || (hasReported() && process.uptime() < BACKOFF_FORGOTTEN_SECONDS)) return undefined
  return { why: `Quiet ${since}`, report: { idle: false, idleAt: new Date(idleAt).toISOString() }, resting: { use } }
}

/** Announces an idle stop, then reports that the workspace is idle. It takes either back if use resumes in time. */
export async function watchForIdleness(config: AgentConfig, isSettingUp: () => boolean): Promise<void> {
  const rules = { ...DEFAULT_IDLE, ...config.idle }
  const stopAt = Date.parse(process.env[STOP_AT] ?? '')
  if (rules.seconds === 0 && Number.isNaN(stopAt)) return
  const activity = new Activity(rules)
  const resting = restingAsReported()
  let use: Use = resting?.use ?? { time: Date.now(), kind: 'the start' }
  for (let samples = 0; ; samples++, await sleep(intervalFor(rules) * 1000)) {
    const before = use
    const askGpu = samples % GPU_EVERY_SAMPLES === 0
    use = !resting && isSettingUp() ? { time: Date.now(), kind: 'setup' } : latestUse(activity, use, askGpu)
    if (showsSomeone(rules, before, use)) noteVisit()
    const news = newsOf(rules, stopAt, use, resting)
    // However long it was down, the agent claims no rest that it has not watched for itself.
    if (!news || (news.resting && !activity.hasSeenEnough)) continue
    console.error(news.why)
    return reportRest(news.report, news.resting, config.reportBytes)
  }
}
