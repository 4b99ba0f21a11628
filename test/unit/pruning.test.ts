import fc from 'fast-check'
import { timestamp } from 'leasehold/sdk'
import t from 'tap'
import { requestPatch, trashPatch } from '../../hooks/workspace/index.ts'
import { trashedMetadata } from '../../hooks/workspace/lifecycle.ts'
import {
  DAY_MS,
  judge,
  KEEP,
  NOTICE_ANNOTATION,
  pruneAfter,
  pruneAfterWhenStalled,
} from '../../hooks/workspace/pruning.ts'
import { STOPPED } from '../../hooks/workspace/stop-stamp.ts'
import { advance, type Ledger, MOST_WAITS } from '../../src/pruner/ledger.ts'
import { webhookFrom } from '../../src/pruner/messenger.ts'
import { planClaims, planWorkspaces, waitOf } from '../../src/pruner/plan.ts'
import { workspaceOf } from '../support/workspaces.ts'

const HOUR = 3_600_000
const MAX_GAP = 3 * HOUR
const STOP = Date.parse('2026-01-01T00:00:00Z')
const POLICY = { enabled: true, dryRun: false, retentionDays: 30, noticeDays: 7 }
const day = (days: number) => new Date(STOP + days * DAY_MS)

/** A workspace that stopped on day 0, and a pruner that acts on it in memory. */
function world(policy: object = {}) {
  const workspace = workspaceOf('app', { class: 'default', started: false })
  Object.assign(workspace.metadata, { uid: 'w', generation: 1, annotations: {}, labels: {} })
  workspace.status = { phase: 'Stopped', observedGeneration: 1 }
  const stop = (at: Date) => JSON.stringify({ at: timestamp(at), reason: 'Requested', uid: 'w' })
  const claim: any = {
    metadata: {
      name: 'app-data',
      namespace: 'payments',
      uid: 'c',
      labels: { 'controller-uid': 'w', 'leasehold.dev/workspace': 'app' },
      annotations: { [STOPPED]: stop(day(0)) },
      ownerReferences: [{ uid: 'w', controller: true }],
    },
  }
  const survey = {
    workspaces: [workspace],
    claims: new Map([['payments/app', claim]]),
    policies: new Map([['default', { ...POLICY, ...policy }]]),
    tenants: new Map(),
    spared: new Map<string, string>(),
  }
  let ledger: Ledger | undefined
  const run = (now: Date): any => {
    ledger = advance(ledger, now, MAX_GAP).ledger
    const moment = { now, waits: ledger.waits, marginMs: MAX_GAP }
    const step: any = [...planWorkspaces(survey, moment), ...planClaims(survey, moment)].at(-1)
    ledger.waits = step?.wait ? { [step.wait]: ledger.waits[step.wait] ?? 0 } : {}
    if (step?.do === 'notify') {
      workspace.metadata.annotations[NOTICE_ANNOTATION] = JSON.stringify(step.notice)
      ledger.waits[waitOf(step.notice)] = 0
    }
    return step
  }
  return {
    workspace,
    claim,
    survey,
    run,
    usedOn: (days: number) => Object.assign(claim.metadata.annotations, { [STOPPED]: stop(day(days)) }),
    loseLedger() {
      ledger = undefined
    },
    trash(at: Date) {
      Object.assign(claim.metadata.annotations, trashPatch(workspace, at).metadata.annotations)
    },
    /** Runs hourly from one day to another, and returns the day of the first deletion. */
    deletesOn(from: number, to: number) {
      for (let hour = from * 24; hour < to * 24; hour++) {
        if (['delete', 'empty'].includes(run(new Date(STOP + hour * HOUR))?.do)) return hour / 24
      }
    },
  }
}

t.test('notice comes a week before the retention ends, and deletion after it', async (t) => {
  const it = world()
  t.equal(it.run(day(22.9)), undefined)
  t.match(it.run(day(23)), { do: 'notify', notice: { after: timestamp(day(30)) } })
  t.equal(pruneAfter(it.workspace, it.claim, POLICY, day(23)), timestamp(day(30)))
  t.equal(it.deletesOn(23, 60), 30.125)
})

t.test('turning pruning on for a long-unused workspace gives it the whole notice', async (t) => {
  t.equal(world().deletesOn(400, 420), 407.125)
})

t.test('a notice that the pruner did not give counts for nothing', async (t) => {
  const it = world()
  const forged = { uid: 'w', lastUsed: timestamp(day(0)), at: timestamp(day(23)), after: timestamp(day(30)) }
  it.workspace.metadata.annotations[NOTICE_ANNOTATION] = JSON.stringify(forged)
  t.equal(it.deletesOn(100, 120), 107.125)
  for (const text of ['', '{', 'null', '[]', JSON.stringify({ ...forged, after: 7 })]) {
    it.workspace.metadata.annotations[NOTICE_ANNOTATION] = text
    t.match(judge(it.workspace, it.claim, POLICY, day(100)), { is: 'unused', given: false }, text)
  }
})

type World = ReturnType<typeof world>

t.test('whatever interrupts a notice starts it again', async (t) => {
  const briefly = (it: World, object: any, key: string, value: unknown) => {
    const before = object[key]
    object[key] = value
    it.run(day(106))
    object[key] = before
  }
  const interruptions: Record<string, (it: World) => unknown> = {
    'a lost ledger': (it) => it.loseLedger(),
    'lost status': (it) => briefly(it, it.workspace, 'status', undefined),
    'a removed notice': (it) => delete it.workspace.metadata.annotations[NOTICE_ANNOTATION],
    'opting out': (it) => briefly(it, it.workspace.metadata.annotations, KEEP, 'true'),
    'a freeze': (it) => briefly(it, it.survey, 'spared', new Map([['payments', 'its tenant is frozen']])),
    'turning it off': (it) => briefly(it, it.survey.policies.get('default'), 'enabled', false),
  }
  for (const [name, interrupt] of Object.entries(interruptions)) {
    const it = world()
    t.equal(it.deletesOn(100, 106), undefined)
    interrupt(it)
    t.equal(it.deletesOn(106, 120), 113.125, name)
  }
})

t.test('a use starts the retention again, and a shorter notice period spares those under notice', async (t) => {
  const [used, hurried] = [world(), world()]
  for (const it of [used, hurried]) it.deletesOn(100, 103)
  t.equal(pruneAfterWhenStalled(used.workspace, used.claim), timestamp(day(107)))
  used.usedOn(103)
  t.equal(pruneAfterWhenStalled(used.workspace, used.claim), undefined)
  t.equal(pruneAfter(used.workspace, used.claim, POLICY, day(103)), undefined)
  t.equal(used.run(day(103)).do, 'withdraw')
  t.equal(used.deletesOn(103, 150), 133.125)
  hurried.survey.policies.set('default', { ...POLICY, retentionDays: 1, noticeDays: 1 })
  t.equal(hurried.deletesOn(103, 150), 107.125)
})

t.test('by default, a short retention does not bring a notice after every stop', async (t) => {
  const { workspace, claim } = world()
  const policy = { enabled: true, dryRun: false, retentionDays: 7 }
  t.same(
    [3, 4].map((days) => judge(workspace, claim, policy, day(days)).is),
    ['recent', 'unused'],
  )
})

t.test('workspaces that are never deleted', async (t) => {
  const cases: Record<string, (it: World) => unknown> = {
    off: (it) => it.survey.policies.set('default', { ...POLICY, enabled: false }),
    'dry run': (it) => it.survey.policies.set('default', { ...POLICY, dryRun: true }),
    'no class': (it) => it.survey.policies.clear(),
    'no claim, and no status to say since when': (it) => it.survey.claims.clear(),
    'no record of a stop': (it) => delete it.claim.metadata.annotations[STOPPED],
    'asked to run': (it) => Object.assign(it.workspace.spec, { started: true }),
    'an unanswered edit': (it) => it.workspace.metadata.generation++,
    'a misspelt opt-out': (it) => Object.assign(it.workspace.metadata.labels, { [KEEP]: 'Yes' }),
    'an opt-out on the claim': (it) => Object.assign(it.claim.metadata.annotations, { [KEEP]: '' }),
    Flux: (it) => Object.assign(it.workspace.metadata.labels, { 'kustomize.toolkit.fluxcd.io/name': 'dev' }),
  }
  for (const [name, arrange] of Object.entries(cases)) {
    const it = world()
    arrange(it)
    t.equal(it.deletesOn(100, 110), undefined, name)
    t.notOk(it.workspace.metadata.annotations[NOTICE_ANNOTATION], `${name}: no notice`)
  }
})

t.test('a workspace that never got a claim is deleted after the same notice', async (t) => {
  const claimless = () => {
    const it = world()
    it.survey.claims.clear()
    it.workspace.spec.started = true
    Object.assign(it.workspace.status, { phase: 'Failed', since: timestamp(day(0)) })
    return it
  }
  t.equal(claimless().deletesOn(0, 60), 30.125)
  const [tried, forgetful] = [claimless(), claimless()]
  for (const it of [tried, forgetful]) t.equal(it.deletesOn(0, 25), undefined)
  Object.assign(
    tried.workspace.metadata.annotations,
    requestPatch(tried.workspace, 'start', day(25)).metadata.annotations,
  )
  tried.workspace.status.request = day(25).toISOString()
  t.equal(tried.deletesOn(25, 90), 55.125, 'an attempt to start it is use')
  forgetful.workspace.status.since = timestamp(day(25))
  t.equal(forgetful.deletesOn(25, 90), 55.125, 'status that was lost makes it younger')
})

t.test('one that cannot be judged is reported', async (t) => {
  const [waiting, classless] = [world(), world()]
  waiting.workspace.spec.started = true
  classless.survey.policies.clear()
  for (const it of [waiting, classless]) {
    Object.assign(it.workspace.status, { phase: 'Starting', since: timestamp(day(0)) })
    t.equal(it.run(day(29)), undefined)
  }
  t.match(waiting.run(day(30)), { do: 'keep', why: 'has not run since 2026-01-01' })
  t.match(classless.run(day(30)), { do: 'keep', why: 'its class default is missing' })
  waiting.workspace.status.phase = 'Running'
  t.equal(waiting.run(day(30)), undefined)
})

t.test('annotations too large for the claim do not keep a workspace from being deleted', async (t) => {
  const it = world()
  it.workspace.metadata.annotations = { note: 'mine', large: 'x'.repeat(255 * 1024) }
  it.trash(day(1))
  t.same(trashedMetadata(it.claim).annotations, { note: 'mine' })
})

t.test('trash waits seven days from when the pruner first saw it, whatever its date says', async (t) => {
  const trashed = (at: number) => {
    const it = world()
    it.trash(day(at))
    it.survey.workspaces = []
    return it
  }
  t.equal(trashed(100).deletesOn(100, 130), 107.125)
  t.equal(trashed(0).deletesOn(100, 130), 107.125)
  t.equal(trashed(110).deletesOn(100, 130), 117)
  const cases: Record<string, (it: World) => unknown> = {
    unmarked: (it) => delete it.claim.metadata.annotations['leasehold.dev/trash'],
    'taken by a later workspace': (it) => Object.assign(it.claim.metadata.labels, { 'controller-uid': 'later' }),
    'its workspace exists': (it) => it.survey.workspaces.push(workspaceOf('app', {})),
    'opted out': (it) => Object.assign(it.claim.metadata.annotations, { [KEEP]: 'true' }),
    frozen: (it) => it.survey.spared.set('payments', 'its tenant is frozen'),
    'dry run': (it) => it.survey.policies.set('default', { ...POLICY, dryRun: true }),
  }
  for (const [name, arrange] of Object.entries(cases)) {
    const it = trashed(0)
    arrange(it)
    t.equal(it.deletesOn(100, 110), undefined, name)
  }
})

t.test('the mark of a deletion that was cut short is taken off, but not at once', async (t) => {
  const it = world()
  it.trash(day(1))
  t.equal(it.run(day(1.01)), undefined)
  t.equal(it.run(day(1.1)).do, 'unmark')
})

t.test('no jump of the clock shortens a notice', async (t) => {
  const jump = fc.oneof(fc.integer({ min: -6 * 60, max: 6 * 60 }), fc.integer({ min: -1e5, max: 1e6 }))
  const property = fc.property(fc.nat(200), jump, fc.nat(200), (from, minutes, lasting) => {
    const it = world()
    let told = 0
    for (let hour = 0; hour < 3000; hour++) {
      const error = hour >= from && hour < from + lasting ? minutes * 60_000 : 0
      const step = it.run(new Date(day(100).getTime() + hour * HOUR + error))
      if (step?.do === 'notify') told = hour
      if (step?.do === 'delete') return hour - told >= 7 * 24
    }
    // A notice that promised a date in the far future is honoured.
    return minutes > 1e5
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 200 }))
})

t.test('a full ledger fits a ConfigMap', async (t) => {
  const id = waitOf({ uid: '', lastUsed: '', at: '', after: '' })
  t.ok(MOST_WAITS * `"${id}":${3650 * DAY_MS},`.length < 1024 * 1000)
})

t.test("a bad webhook's address is refused, and not quoted", async (t) => {
  t.equal(webhookFrom({ LEASEHOLD_WEBHOOK_URL: '' }), undefined)
  t.equal(webhookFrom({ LEASEHOLD_WEBHOOK_URL: 'https://example.com/a\n', LEASEHOLD_WEBHOOK_TOKEN: 't\n' })?.token, 't')
  for (const url of ['example.com/secret', 'ftp://example.com/secret', 'https://me:secret@example.com']) {
    t.throws(() => webhookFrom({ LEASEHOLD_WEBHOOK_URL: url }), /^(?!.*secret)LEASEHOLD_WEBHOOK_URL must be/)
  }
})
