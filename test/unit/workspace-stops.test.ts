import { randomUUID } from 'node:crypto'
import t from 'tap'
import { judge, lastUsed, NOTICE_ANNOTATION, requestPatch } from '../../hooks/workspace/index.ts'
import { nextStart, stopAfter } from '../../hooks/workspace/schedule.ts'
import { STOPPED } from '../../hooks/workspace/stop-stamp.ts'
import { comingUp } from '../../src/cli/workspace-output.ts'
import { later, NOW, podStatus, rendered, running, UP } from '../support/workspace-hook.ts'
import { classOf, tools } from '../support/workspaces.ts'

const HOUR = 3600
const devfile = { components: [tools()] }
// NOW is a Monday, 10:00 in Berlin.
const OFFICE = { timeZone: 'Europe/Berlin', start: '08:00', stop: '19:00' }
const limited = (limits: object) => ({ schedules: { timeZone: 'Europe/Berlin', ...limits } })
const NO_LIMITS = { pauseAfterDays: 14 }

/** Applies each answer to the children, until nothing changes. A new pod comes up healthy. */
function settle(it: any, now: Date) {
  for (let round = 0; round < 6; round++) {
    const { claim, pod } = it.sync(now)
    it.claim = it.observe(claim)
    if (pod && !it.pod) {
      it.pod = it.observe(pod)
      Object.assign(it.pod.metadata, { creationTimestamp: now.toISOString(), uid: randomUUID() })
    } else if (!pod) it.pod = undefined
  }
  return it.sync(now)
}

function started(spec: object = {}, classSpec: object = {}) {
  const it = running({ editor: 'ssh', devfile, ...spec })
  Object.assign(it, { pod: undefined, class: classOf('default', classSpec) })
  settle(it, NOW)
  return it
}

function agentSays(it: any, word: boolean | object, at = NOW, state: object = UP) {
  const message = JSON.stringify({ problems: [], ...(typeof word === 'object' ? word : { idle: word }) })
  const terminated = { exitCode: 0, finishedAt: at.toISOString(), message }
  it.pod.status = podStatus({ tools: UP, 'leasehold-agent': { ...state, lastState: { terminated } } })
}

const ask = (it: any, action: any, now: Date) => it.annotate(requestPatch(it.workspace, action, now))
const BACKING_OFF = { ready: false, state: { waiting: { reason: 'CrashLoopBackOff' } } }

function idled(spec?: object, classSpec?: object) {
  const it = started(spec, classSpec)
  agentSays(it, true)
  settle(it, later(HOUR))
  return it
}

t.test('an idle pod goes only once the stamp is observed', async (t) => {
  const it = started()
  agentSays(it, true)
  for (const _ of [1, 2]) t.match(it.sync(), { pod: Object, phase: 'Stopping' })
  it.claim = it.observe(it.sync().claim)
  t.notOk(it.sync().pod)
  const answer = settle(it, later(5))
  t.match(answer, { phase: 'Stopped', message: 'it was idle', status: { lastStop: { reason: 'Idle' } } })
  t.same(it.sync(later(900 * HOUR)), answer, 'and then nothing changes')
  t.equal(answer.resync, undefined)
})

t.test('what wakes it', async (t) => {
  const wakes = {
    'a start': (it: any) => ask(it, 'start', later(1)),
    'a restart': (it: any) => ask(it, 'restart', later(1)),
    'spec.started, turned off and on': (it: any) => {
      it.workspace.spec.started = false
      settle(it, later(HOUR))
      it.workspace.spec.started = true
    },
  }
  for (const [what, wake] of Object.entries(wakes)) {
    const it = idled()
    wake(it)
    t.equal(lastUsed(it.workspace, it.claim), undefined, `${what} counts as use at once`)
    t.match(settle(it, later(2 * HOUR)), { phase: 'Running', status: { lastStop: Object } }, what)
    t.equal(lastUsed(it.workspace, it.claim), undefined)
  }
  const edited = idled()
  edited.workspace.spec.size = 'medium'
  t.equal(settle(edited, later(2 * HOUR)).phase, 'Stopped', 'another edit does not')
})

t.test('a start that crosses an idle stop is never lost', async (t) => {
  for (const syncsBefore of [0, 1, 2]) {
    const it = started()
    const old = it.pod
    agentSays(it, true)
    if (syncsBefore > 0) it.sync()
    if (syncsBefore > 1) it.claim = it.observe(it.sync().claim)
    ask(it, 'start', later(1))
    // Metacontroller's cache may show the same children again.
    it.sync()
    t.match(settle(it, later(2)), { phase: 'Running', status: { request: later(1).toISOString() } })
    t.not(it.pod, old)
  }
})

t.test('no idle stop takes work or files with it', async (t) => {
  const resumed = started()
  const { pod } = resumed
  agentSays(resumed, true)
  resumed.claim = resumed.observe(resumed.sync().claim)
  agentSays(resumed, false, NOW, BACKING_OFF)
  t.equal(settle(resumed, later(9)).phase, 'Running', 'the agent took its word back after the stamp')
  t.equal(resumed.pod, pod)

  const silent = started()
  agentSays(silent, true, NOW, BACKING_OFF)
  t.notMatch(settle(silent, later(HOUR)).phase, /^Stop/, 'an agent that is down cannot take an old word back')

  const doomed = started()
  agentSays(doomed, true)
  doomed.claim.metadata.deletionTimestamp = NOW.toISOString()
  t.match(doomed.sync(), { phase: 'Running', pod: Object }, 'the claim would go with the pod')
})

t.test('the maximum run time needs no agent, class, devfile or status', async (t) => {
  const it = started({ editor: 'none' }, { timeouts: { runSeconds: 2 * HOUR } })
  t.equal(it.pod.spec.activeDeadlineSeconds, 2 * HOUR + 60)
  const nextStop = { at: '2027-03-01T11:00:00Z', reason: 'MaxRunTime' }
  t.match(it.sync(later(HOUR)), { phase: 'Running', resync: HOUR, status: { nextStop } })
  t.same(comingUp(it.workspace, later(HOUR)), ['stops in 60m (maximum run time)'])
  t.equal(settle(it, later(2 * HOUR - 1)).phase, 'Running')
  Object.assign(it, { class: undefined, workspace: { ...it.workspace, status: undefined } })
  it.workspace.spec.devfile = { components: 'broken' }
  t.match(settle(it, later(2 * HOUR)), { phase: 'Stopped', status: { lastStop: nextStop, nextStop: undefined } })
  t.notOk(it.pod)
})

t.test('losing status changes neither a stop nor its age', async (t) => {
  const it = idled()
  it.workspace.status = undefined
  t.same(lastUsed(it.workspace, it.claim), later(HOUR))
  t.match(settle(it, later(50 * HOUR)).status, { phase: 'Stopped', lastStop: { at: '2027-03-01T10:00:00Z' } })
  t.same(lastUsed(it.workspace, it.claim), later(HOUR))
  const namesake = { ...it.workspace, metadata: { ...it.workspace.metadata, uid: 'second' } }
  t.equal(lastUsed(namesake, it.claim), undefined, "an earlier Workspace's stop says nothing of this one")
  for (const text of ['', '[]', '{"at":0,"reason":"Idle"}']) {
    it.claim.metadata.annotations['leasehold.dev/stopped'] = text
    t.equal(lastUsed(it.workspace, it.claim), undefined)
  }
})

t.test('a scheduled stop waits for work to end, and the next morning starts it', async (t) => {
  const it = started({ editor: 'none', schedule: OFFICE })
  const nextStop = { at: '2027-03-01T18:00:00Z', reason: 'Scheduled' }
  t.match(it.sync(), { resync: 9 * HOUR, status: { nextStop } })
  t.match(settle(it, later(10 * HOUR)), { phase: 'Running', status: { nextStop } })
  t.same(comingUp(it.workspace, later(10 * HOUR)), ['stops once it is quiet (schedule)'])
  agentSays(it, true)
  t.match(settle(it, later(11 * HOUR)), {
    resync: 11 * HOUR,
    status: { phase: 'Stopped', lastStop: { reason: 'Scheduled' }, nextStart: '2027-03-02T07:00:00Z' },
  })
  t.match(settle(it, later(22 * HOUR)).status, { phase: 'Running', nextStop: { at: '2027-03-02T18:00:00Z' } })
  ask(it, 'stop', later(22 * HOUR + 60))
  t.equal(settle(it, later(22 * HOUR + 60)).phase, 'Stopped', 'a stop after the start holds for the day')
  t.equal(settle(it, later(46 * HOUR)).phase, 'Running', 'and no longer')
})

t.test('when a schedule starts nothing', async (t) => {
  const morning = later(22 * HOUR)
  const off = idled({ schedule: OFFICE })
  off.workspace.spec.started = false
  settle(off, later(HOUR))
  t.match(settle(off, morning).status, { phase: 'Stopped', nextStart: undefined }, 'spec.started is false')
  t.match(settle(idled({ schedule: OFFICE }, limited({ startDays: ['Mon', 'Wed', 'Sun'] })), morning).status, {
    nextStart: '2027-03-03T07:00:00Z',
    warnings: [/^the start is skipped on Tue, Thu, Fri: the class allows starts on Mon, Wed, Sun, from 00:00/],
  })
  t.equal(
    settle(idled({ schedule: OFFICE }, { schedules: { startDays: [] } }), morning).phase,
    'Stopped',
    'the class allows none',
  )
  t.equal(settle(idled({ schedule: OFFICE }), later(26 * HOUR)).phase, 'Stopped', 'it was missed by hours')

  const refused = idled({ schedule: OFFICE })
  refused.claim = refused.observe(refused.sync(morning).claim)
  t.match(refused.sync(later(23 * HOUR)), { reason: 'PodRefused', pod: Object })
  t.equal(settle(refused, later(33 * HOUR)).phase, 'Stopped', 'a start that is refused all day is given up')

  t.match(rendered(devfile, { schedule: { ...OFFICE, timeZone: 'Berlin' } }), {
    reason: 'InvalidTimeZone',
    message: /^spec.schedule.timeZone: "Berlin" is not/,
  })
})

t.test('each day has one start and one stop, across clock changes', async (t) => {
  const days: any = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun']
  const cases = [
    ['Europe/Berlin', '08:00', '2027-03-27T00:00Z', ['03-27T07:00', '03-28T06:00', '03-29T06:00']],
    ['Europe/Berlin', '02:30', '2027-03-27T00:00Z', ['03-27T01:30', '03-28T01:00', '03-29T00:30']],
    ['Europe/Berlin', '02:30', '2027-10-30T00:00Z', ['10-30T00:30', '10-31T00:30', '11-01T01:30']],
    ['America/New_York', '1:30', '2027-11-06T00:00Z', ['11-06T05:30', '11-07T05:30', '11-08T06:30']],
    ['America/Santiago', '00:00', '2027-09-04T00:00Z', ['09-04T04:00', '09-05T04:00', '09-06T03:00']],
    ['Australia/Lord_Howe', '01:45', '2027-04-02T00:00Z', ['04-02T14:45', '04-03T14:45', '04-04T15:15']],
  ] as const
  for (const [timeZone, time, from, expected] of cases) {
    const [starts, stops] = [new Set<number>(), new Set<number>()]
    // Backwards, so that no answer comes from memory.
    for (let at = Date.parse(`2027-${expected[2]}Z`) - 1000; at > Date.parse(from); at -= 20 * 60_000) {
      const start = nextStart({ timeZone, start: time, days }, NO_LIMITS, at, at) as number
      if (start <= at) t.fail(`${timeZone}: a start in the past`)
      starts.add(start)
      stops.add(stopAfter({ timeZone, stop: time, days }, NO_LIMITS, at) as number)
    }
    for (const times of [starts, stops]) {
      t.same(
        [...times].reverse().map((at) => new Date(at).toISOString().slice(5, 16)),
        expected,
        `${time} in ${timeZone}`,
      )
    }
  }
})

t.test('the class sets the rules for the agent', async (t) => {
  t.same(rendered(devfile, {}, { idle: { seconds: 0 } }).config.idle, { seconds: 0 })
  t.ok(rendered(devfile, { editor: 'none' }).agent, 'with no editor and nothing to clone, it is watched too')
  t.notOk(rendered(devfile, { editor: 'none' }, { idle: { seconds: 0 } }).agent)
  t.ok(rendered(devfile, { editor: 'none' }, { idle: { seconds: 0 }, ...limited({ stop: '20:00' }) }).agent)
})

t.test('a start never replaces a pod whose main container runs', async (t) => {
  const killed = { ...BACKING_OFF, lastState: { terminated: { reason: 'OOMKilled', exitCode: 137 } } }
  const settingUp = { ready: false, state: { running: {} } }
  const cases = [
    [{ tools: UP, 'leasehold-agent': killed }, { phase: 'Running', reason: 'OutOfMemory' }, true],
    [{ tools: UP, 'leasehold-agent': settingUp }, { phase: 'Failed', reason: 'StartTimeout' }, true],
    [{ tools: killed, 'leasehold-agent': UP }, { phase: 'Failed', reason: 'OutOfMemory' }, false],
  ] as const
  for (const [containers, shown, stays] of cases) {
    const it = started()
    it.pod.status = podStatus(containers)
    t.match(it.sync(later(1000)), shown)
    ask(it, 'start', later(1000))
    t.equal(it.sync(later(1000)).pod !== undefined, stays)
  }
})

t.test('a restart that met a stall is not carried out later', async (t) => {
  for (const specStarted of [true, false]) {
    const it = started()
    const { pod, class: workspaceClass } = it
    it.workspace.spec.started = specStarted
    it.class = undefined
    ask(it, 'restart', NOW)
    t.equal(settle(it, NOW).reason, 'WorkspaceClassNotFound')
    it.class = workspaceClass
    t.equal(settle(it, later(99 * HOUR)).phase, 'Running')
    t.equal(it.pod, pod)
    ask(it, 'restart', later(99 * HOUR))
    t.notOk(it.sync().pod, 'a new one is')
  }
})

t.test('a pod that never comes up is stopped, unless something in it works', async (t) => {
  const missing = { ready: false, state: { waiting: { reason: 'ImagePullBackOff' } } }
  const it = started()
  it.pod.status = podStatus({ tools: missing, 'leasehold-agent': { ...UP, ready: false } })
  t.notOk(settle(it, later(899)).status.nextStop)
  const nextStop = { at: '2027-03-01T09:45:00Z', reason: 'Idle' }
  t.match(settle(it, later(2699)), { phase: 'Failed', resync: 1, status: { nextStop } })
  t.match(settle(it, later(2700)).status, { phase: 'Stopped', lastStop: { reason: 'Idle' } })
  const preparing = started()
  preparing.pod.status = podStatus({}, { initContainerStatuses: [{ name: 'leasehold-pre1-tools', ...UP }] })
  t.ok(settle(preparing, later(9 * HOUR)).pod)
})

t.test('only the scheduled start that was refused is given up', async (t) => {
  const morning = later(22 * HOUR)
  const lifted = () => {
    const it = idled({ schedule: { ...OFFICE, stop: undefined } })
    it.claim = it.observe(it.sync(morning).claim)
    return it
  }
  t.equal(settle(lifted(), later(24 * HOUR)).phase, 'Stopped', 'after an hour, where there is no stop time')
  const evicted = lifted()
  settle(evicted, morning)
  evicted.pod = undefined
  t.equal(settle(evicted, later(24 * HOUR)).phase, 'Running', 'a pod that was lost later comes back')
  const heir = lifted()
  const { annotations } = heir.claim.metadata
  annotations[STOPPED] = JSON.stringify({ ...JSON.parse(annotations[STOPPED]), uid: 'earlier' })
  t.ok(heir.sync(later(24 * HOUR)).pod, 'a new Workspace is not bound')
})

t.test('status can be lost at any step of a stop', async (t) => {
  for (const lostAt of [0, 1, 2, 3]) {
    const it = started()
    for (const step of [0, 1, 2, 3]) {
      if (step === lostAt) it.workspace.status = undefined
      if (step === 1) agentSays(it, true)
      const { claim, pod } = it.sync(later(step * HOUR))
      Object.assign(it, { claim: it.observe(claim), pod: pod && it.pod })
      t.same(lastUsed(it.workspace, it.claim), step === 0 ? undefined : later(HOUR))
    }
    t.equal(it.sync(later(4 * HOUR)).phase, 'Stopped')
  }
})

t.test('status announces an idle stop, and only the agent brings it about', async (t) => {
  const it = started({ schedule: OFFICE })
  const nextStop = { at: '2027-03-01T09:30:00Z', reason: 'Idle' }
  agentSays(it, { idle: false, idleAt: nextStop.at })
  const announced = settle(it, later(1200)).status
  t.match(announced, { phase: 'Running', nextStop })
  t.same(comingUp(it.workspace, later(1200)), ['stops in 10m unless it is used'])
  t.same(settle(it, later(1801)).status, announced, 'time alone writes nothing')
  t.match(settle(it, later(2100)).status, { phase: 'Running', nextStop: { reason: 'Scheduled' } }, 'a dead agent')
  for (const idleAt of [undefined, 'soon', 7, '+275760-09-13T00:00:00Z']) {
    agentSays(it, { idle: false, idleAt })
    t.match(settle(it, later(1300)).status, { phase: 'Running', nextStop: { reason: 'Scheduled' } }, `${idleAt}`)
  }
})

t.test("the class's days and hours hold in every time zone", async (t) => {
  const limits = limited({
    startDays: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri'],
    earliestStart: '7:00',
    latestStart: '10:00',
  })
  const shown = (schedule: object, classSpec = limits) => settle(idled({ schedule }, classSpec), later(HOUR)).status
  t.match(shown(OFFICE), { nextStart: '2027-03-02T07:00:00Z', warnings: undefined })
  t.match(shown({ ...OFFICE, start: '10:00' }), { nextStart: '2027-03-02T09:00:00Z' })
  for (const refused of [{ start: '06:59' }, { start: '10:01' }, { timeZone: 'America/New_York' }]) {
    t.match(shown({ ...OFFICE, ...refused }), { nextStart: undefined, warnings: ['7:00 to 10:00 in Europe/Berlin'] })
  }
  // Friday evening there is Saturday morning in Berlin, and Sunday evening is Monday morning.
  const honolulu = { timeZone: 'Pacific/Honolulu', start: '21:00', days: ['Fri', 'Sun'] }
  t.match(shown(honolulu), { nextStart: '2027-03-08T07:00:00Z', warnings: ['skipped on Fri:'] })
  const nights = limited({ earliestStart: '22:00', latestStart: '02:00' })
  t.ok(shown({ ...OFFICE, start: '01:00' }, nights).nextStart)
  t.notOk(shown(OFFICE, nights).nextStart)
  t.match(rendered(devfile, {}, limited({ timeZone: 'Berlin' })), { message: /the class's "Berlin" is not/ })
})

t.test("the class's stop binds a workspace with a later stop, or with none", async (t) => {
  const stopOf = (schedule?: object) => started({ schedule }, limited({ stop: '20:00' })).sync().status.nextStop
  for (const schedule of [undefined, { ...OFFICE, stop: '23:00' }, { ...OFFICE, timeZone: 'America/New_York' }]) {
    t.same(stopOf(schedule), { at: '2027-03-01T19:00:00Z', reason: 'Scheduled' })
  }
  t.equal(stopOf(OFFICE).at, '2027-03-01T18:00:00Z')
})

const DAILY = { timeZone: 'UTC', start: '08:00', days: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] }
const morningOf = (day: number) => later((day * 24 - 1) * HOUR)
const noonOf = (day: number) => later((day * 24 + 3) * HOUR)

/** A day on which nobody comes, unless `meanwhile` says otherwise. False if the schedule started nothing. */
function passDay(it: any, day: number, meanwhile = (_it: any): unknown => undefined) {
  if (settle(it, morningOf(day)).phase !== 'Running') return false
  if (meanwhile(it) !== 'said') agentSays(it, { idle: true, unused: true })
  return settle(it, noonOf(day)).phase === 'Stopped'
}

t.test('a scheduled start to which nobody comes is not use, and the schedule pauses', async (t) => {
  const it = idled({ schedule: DAILY })
  let day = 1
  while (day < 99 && passDay(it, day)) {
    it.workspace.status = undefined
    t.same(lastUsed(it.workspace, it.claim), later(HOUR))
    day++
  }
  t.equal(day, 15)
  t.match(it.sync(noonOf(day)), { message: 'schedule is paused', resync: undefined, status: { nextStart: undefined } })
  ask(it, 'start', noonOf(20))
  settle(it, noonOf(20))
  agentSays(it, { idle: true, unused: true })
  settle(it, noonOf(20))
  t.same(lastUsed(it.workspace, it.claim), noonOf(20), 'a start that someone asked for is use')
  t.ok(passDay(it, 21), 'and resumes the schedule')
})

t.test('any doubt about a scheduled start counts as use', async (t) => {
  const doubts = {
    'somebody came': (it: any) => {
      agentSays(it, true)
      return 'said'
    },
    'somebody asked for it': (it: any) => {
      ask(it, 'start', morningOf(1))
      settle(it, morningOf(1))
    },
    'the pod was replaced': (it: any) => {
      it.pod = undefined
      settle(it, morningOf(1))
    },
  }
  for (const [what, meanwhile] of Object.entries(doubts)) {
    const it = idled({ schedule: DAILY })
    t.ok(passDay(it, 1, meanwhile))
    t.same(lastUsed(it.workspace, it.claim), noonOf(1), what)
  }
  const refused = idled({ schedule: DAILY })
  refused.claim = refused.observe(refused.sync(morningOf(1)).claim)
  settle(refused, noonOf(1))
  t.same(lastUsed(refused.workspace, refused.claim), later(HOUR), 'a start that got no pod is no doubt')
})

t.test("a schedule does not void the pruner's notice", async (t) => {
  const pruning = { enabled: true, dryRun: false, retentionDays: 4, noticeDays: 2 }
  const it = idled({ schedule: DAILY }, { pruning })
  t.ok(passDay(it, 1) && passDay(it, 2))
  const { notice }: any = judge(it.workspace, it.claim, pruning, noonOf(2))
  it.annotate({
    metadata: { annotations: { [NOTICE_ANNOTATION]: JSON.stringify({ ...notice, uid: it.workspace.metadata.uid }) } },
  })
  t.notOk(passDay(it, 3))
  t.match(it.workspace.status, { pruneAfter: notice.after, nextStart: undefined })
})

t.test("the gateway's door does not keep a pod that never came up", async (t) => {
  const missing = { ready: false, state: { waiting: { reason: 'ImagePullBackOff' } } }
  const it = started()
  it.pod.status = podStatus({ tools: missing, 'leasehold-agent': { ...UP, ready: false }, 'leasehold-door': UP })
  t.match(settle(it, later(2700)).status, { phase: 'Stopped', lastStop: { reason: 'Idle' } })
})

t.test('an earlier word of the agent does not call off a stop that never rested on it', async (t) => {
  const stops = { Scheduled: [{ schedule: OFFICE }, later(9 * HOUR)], Idle: [{}, later(HOUR)] } as const
  for (const [reason, [spec, now]] of Object.entries(stops)) {
    const it = started(spec)
    agentSays(it, false)
    Object.assign(it.pod.status.containerStatuses[0], BACKING_OFF)
    t.match(settle(it, now).status, { phase: 'Stopped', lastStop: { reason } })
  }
})
