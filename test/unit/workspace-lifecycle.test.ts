import t from 'tap'
import { hasAnswered, requestPatch, trashedAt, trashedSpec, trashPatch } from '../../hooks/workspace/index.ts'
import { later, NOW, podStatus, running, UP } from '../support/workspace-hook.ts'
import { tools } from '../support/workspaces.ts'

const AGENT = 'leasehold-agent'
const waiting = (reason: string, message?: string) => ({ state: { waiting: { reason, message } } })

t.test('a request holds until spec.started is edited, and does not come back', async (t) => {
  const it = running()
  it.workspace.metadata.generation = 1
  it.annotate(requestPatch(it.workspace, 'stop', NOW))
  t.notOk(hasAnswered(it.workspace))
  t.match(it.sync(), { phase: 'Stopping', pod: undefined })
  t.ok(hasAnswered(it.workspace))
  it.pod = undefined
  t.match(it.sync(), { phase: 'Stopped', outcome: 'resting' })
  it.workspace.spec = { ...it.workspace.spec, started: false }
  it.claim = it.observe(it.sync().claim)
  it.workspace.spec.started = true
  it.claim = it.observe(it.sync().claim)
  t.ok(it.sync().pod)
  it.workspace.spec.started = false
  it.annotate(requestPatch(it.workspace, 'start', later(1)))
  t.ok(it.sync().pod, 'a new request wins again')
})

t.test('a chosen size holds until spec.size is edited', async (t) => {
  const it = running()
  it.annotate(requestPatch(it.workspace, 'start', NOW, 'large'))
  t.match(it.sync(), { reason: 'Restarting', pod: undefined, status: { size: 'large' } })
  it.pod = undefined
  it.pod = it.observe(it.sync().pod)
  t.match(it.sync(), { phase: 'Running', status: { restartPending: undefined } }, 'it restarts once')
  it.workspace.spec = { ...it.workspace.spec, size: 'medium' }
  t.match(it.sync(), { phase: 'Running', status: { size: 'medium', restartPending: true } })
})

t.test('a restart that could not start again leaves the pod alone', async (t) => {
  const it = running()
  it.annotate(requestPatch(it.workspace, 'start', NOW, 'huge'))
  t.match(it.sync(), { reason: 'SizeNotFound', phase: 'Running', pod: Object })
})

t.test('a garbled request is ignored, aloud', async (t) => {
  const it = running()
  it.annotate({ metadata: { annotations: { 'leasehold.dev/request': 'stop' } } })
  t.match(it.sync(), { phase: 'Running', status: { warnings: [/cannot be read/] } })
})

t.test('the pod waits for the claim, and a child that never comes is named', async (t) => {
  const it = Object.assign(running(), { pod: undefined, claim: undefined })
  const first = it.sync()
  t.match(first, { phase: 'Starting', pod: undefined, resync: 6 })
  t.match(it.sync(later(6)), { reason: 'ClaimRefused', message: 'PersistentVolumeClaim payments/app-data' })
  it.claim = it.observe(first.claim)
  t.same(it.sync().status, first.status, 'the first steps share one status')
  t.match(it.sync(later(6)), { reason: 'PodRefused', outcome: 'reconciling', pod: Object })
})

t.test('waiting is normal until the timeout', async (t) => {
  const it = running()
  const unscheduled = (message: string) => ({
    phase: 'Pending',
    conditions: [{ type: 'PodScheduled', status: 'False', message }],
  })
  it.pod.status = unscheduled('pod has unbound immediate PersistentVolumeClaims')
  t.match(it.sync(), { phase: 'Starting', reason: 'WaitingForVolume' })
  it.pod.status = unscheduled('0/3 nodes are available')
  t.match(it.sync(later(899)), { phase: 'Starting', reason: 'WaitingForNode' })
  t.match(it.sync(later(900)), { phase: 'Failed', reason: 'StartTimeout', message: '0/3 nodes', pod: Object })
  it.pod.status = podStatus({ tools: UP })
  t.equal(it.sync(later(999)).phase, 'Running', 'and it may still come up')
})

t.test('trouble has a name', async (t) => {
  const died = (terminated: object) => ({ ...waiting('CrashLoopBackOff'), lastState: { terminated } })
  const cases: [object, string, string][] = [
    [waiting('ErrImagePull', 'not found'), 'ImagePullFailed', 'cannot pull node:24: not found'],
    [died({ reason: 'OOMKilled', exitCode: 137 }), 'OutOfMemory', 'tools used up 4Gi'],
    [died({ exitCode: 0 }), 'ContainerFailed', 'give it a command'],
    [waiting('CreateContainerConfigError', 'secret "x" not found'), 'ContainerFailed', 'secret "x"'],
  ]
  for (const [status, reason, message] of cases) {
    const it = running()
    it.pod.status = podStatus({ tools: status })
    t.match(it.sync(), { phase: 'Failed', outcome: 'stalled', reason, message, pod: Object })
    it.pod.status = podStatus({ tools: UP, db: status })
    t.match(it.sync(), { phase: 'Running', outcome: 'ready', reason }, 'in another container, work goes on')
  }
})

t.test('a pod on a silent node is not Running', async (t) => {
  const it = running()
  it.pod.status = podStatus({ tools: UP }, { conditions: [{ type: 'Ready', status: 'False' }] })
  t.match(it.sync(), { phase: 'Starting', reason: 'WaitingForNode' })
})

t.test('a correction replaces a pod that cannot start, and no other', async (t) => {
  const it = running({})
  it.workspace.spec = { devfile: { components: [tools({ image: 'node:26' })] } }
  it.pod.status = podStatus({ tools: UP, [AGENT]: waiting('ErrImagePull') })
  t.ok(it.sync().pod)
  it.pod.status = podStatus({ tools: waiting('ErrImagePull') })
  t.notOk(it.sync().pod)
})

t.test('evictions back off, until a pod lasts', async (t) => {
  const it = running()
  const evict = (seconds: number) => {
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: later(seconds).toISOString() }]
    it.pod.status = { phase: 'Failed', reason: 'Evicted', conditions }
    let waited = 0
    for (let answer = it.sync(later(seconds)); answer.pod; answer = it.sync(later(seconds + waited)))
      waited += answer.resync
    it.pod = undefined
    it.pod = it.observe(it.sync().pod)
    return waited
  }
  t.same([1, 1, 1, 1, 1, 1, 1, 1, 700].map(evict), [5, 10, 20, 40, 80, 160, 300, 300, 5])
})

t.test('a start copies to the claim only when it must', async (t) => {
  const copies = (change: (it: any) => void) => {
    const it = running({})
    change(it)
    it.pod = undefined
    return it.sync().pod.spec.initContainers !== undefined
  }
  t.equal(
    copies(() => {}),
    false,
  )
  t.equal(
    copies((it) => delete it.workspace.status),
    true,
    'status is lost',
  )
  t.equal(
    copies((it) => Object.assign(it.claim.metadata, { uid: 'another' })),
    true,
    'the claim is new',
  )
  t.equal(
    copies((it) => it.annotate(requestPatch(it.workspace, 'restart', NOW))),
    true,
    'a restart',
  )
  t.equal(
    copies((it) => Object.assign(it.workspace, { spec: { devfile: { components: [tools()] } } })),
    true,
    'another image',
  )
})

t.test('a report is only ever short text', async (t) => {
  const it = running({})
  for (const message of ['', '[', '{"problems":7}', '{"problems":[null,{"reason":"<b>"}]}']) {
    it.pod.status = podStatus({ tools: UP, [AGENT]: { ...UP, lastState: { terminated: { exitCode: 0, message } } } })
    t.match(it.sync(), { reason: 'Running', status: { problems: undefined } }, message)
  }
})

t.test('a change that would hide files is refused', async (t) => {
  const withVolume = (name: string, volume: object = {}, path = '/data') => ({
    devfile: { components: [tools({ volumeMounts: [{ name, path }] }), { name, volume }] },
  })
  const reason = (...specs: object[]) => {
    const it = running(withVolume('db'))
    return specs.map((spec) => {
      it.workspace.spec = spec
      const answer = it.sync()
      it.claim = it.observe(answer.claim)
      return answer.reason
    })
  }
  t.same(reason(withVolume('db', { ephemeral: true }), withVolume('renamed')), ['WouldHideFiles', 'WouldHideFiles'])
  t.same(reason(withVolume('new', {}, '/home/user/')), ['WouldHideFiles'])
  t.same(reason(withVolume('db', {}, '/moved')), ['Running'])
  t.same(reason({}, withVolume('db', { ephemeral: true })), ['Running', 'Running'], 'unless it is removed first')
})

t.test('a trash mark belongs to one Workspace', async (t) => {
  const { workspace, claim } = running()
  workspace.metadata.uid = claim.metadata.labels['controller-uid'] = 'first'
  t.equal(trashedAt(claim), undefined)
  Object.assign(claim.metadata, trashPatch(workspace, NOW).metadata)
  t.same([trashedAt(claim), trashedSpec(claim)], [NOW, workspace.spec])
  claim.metadata.labels['controller-uid'] = 'second'
  t.equal(trashedAt(claim), undefined)
})
