import { setTimeout as sleep } from 'node:timers/promises'
import {
  type AgentConfig,
  DEFAULT_IDLE,
  EDITOR_PORT,
  type IdleRules,
  RUN_ROOT,
  STOP_AT,
} from '../../hooks/workspace/layout.ts'
import { Activity, quietSecondsNeeded } from './activity.ts'
import { TOOLBOX_SOURCE } from './places.ts'
import { idleReportedAt, reportIdle } from './report.ts'
import { type Sources, takeSample } from './sample.ts'

const SOURCES: Sources = {
  proc: '/proc',
  run: RUN_ROOT,
  editorPort: EDITOR_PORT,
  receivedBytes: `${TOOLBOX_SOURCE}/bin/received-bytes`,
}
const LONGEST_INTERVAL_SECONDS = 10
/** A crash of the agent wipes its report from the pod's status. */
const REPEAT_MS = 1_800_000

const intervalFor = ({ seconds }: IdleRules) =>
  Math.max(1, Math.min(seconds / 10 || LONGEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS))

interface Use {
  time: number
  kind: string
}

let blind = false

function latestUse(activity: Activity, before: Use): Use {
  try {
    const sample = takeSample(SOURCES)
    const kind = activity.seenIn(sample)
    if (kind) return { time: sample.time, kind }
    return sample.lastInput > before.time ? { time: sample.lastInput, kind: 'input' } : before
  } catch (error) {
    if (!blind) console.error(`what cannot be measured counts as use: ${error}`)
    blind = true
    return { time: Date.now(), kind: 'a failed measurement' }
  }
}

/** Reports once that the workspace is idle, and takes that back if it is used before the hook has stopped it. */
export async function watchForIdleness(config: AgentConfig, isSettingUp: () => boolean): Promise<void> {
  const rules = { ...DEFAULT_IDLE, ...config.idle }
  const stopAt = Date.parse(process.env[STOP_AT] ?? '')
  if (rules.seconds === 0 && Number.isNaN(stopAt)) return
  const activity = new Activity(rules)
  const reportedAt = idleReportedAt()
  let use: Use = { time: reportedAt ?? Date.now(), kind: 'the start' }
  for (; ; await sleep(intervalFor(rules) * 1000)) {
    use = !reportedAt && isSettingUp() ? { time: Date.now(), kind: 'setup' } : latestUse(activity, use)
    if (reportedAt && use.time > reportedAt) return reportIdle(false, `In use again: ${use.kind}`, config.reportBytes)
    const needed = reportedAt ? REPEAT_MS : quietSecondsNeeded(rules, stopAt, Date.now()) * 1000
    if (Date.now() - use.time >= needed) {
      return reportIdle(true, `Idle since ${use.kind} at ${new Date(use.time).toISOString()}`, config.reportBytes)
    }
  }
}
