import t from 'tap'
import { gitOwnerOf } from '../../src/client/git-owner.ts'
import { claimUsage, podUsage } from '../../src/client/tenants/usage.ts'
import { leasehold, needs, run } from '../support/programs.ts'

t.test('a pod is charged as quota charges it', async (t) => {
  const cpu = (amount: string, more = {}) => ({ name: 'c', resources: { requests: { cpu: amount } }, ...more })
  const sidecar = cpu('1', { restartPolicy: 'Always' })
  const cases: [string, object, string][] = [
    ['containers add up', { containers: [cpu('250m'), cpu('0.5')] }, '750m'],
    ['init containers run one at a time', { initContainers: [cpu('2'), cpu('3')], containers: [cpu('1')] }, '3'],
    ['a sidecar runs beside a later one', { initContainers: [sidecar, cpu('3')], containers: [cpu('1')] }, '4'],
    ['but not beside an earlier one', { initContainers: [cpu('3'), sidecar], containers: [cpu('1')] }, '3'],
    ["the pod's own request wins", { resources: cpu('5').resources, containers: [cpu('1')] }, '5'],
    ['overhead is added', { overhead: { cpu: '100m' }, containers: [cpu('1')] }, '1100m'],
  ]
  for (const [why, spec, amount] of cases)
    t.strictSame(podUsage(spec as any), { 'requests.cpu': amount, pods: '1' }, why)
})

t.test('a claim counts against its class too', async (t) => {
  const claim: any = { spec: { storageClassName: 'fast', resources: { requests: { storage: '5Gi' } } } }
  t.match(claimUsage(claim), { 'requests.storage': '5Gi', 'fast.storageclass.storage.k8s.io/requests.storage': '5Gi' })
})

t.test('the tool that owns an object is told from its marks', async (t) => {
  const instance = { 'app.kubernetes.io/instance': 'teams' }
  const flux = { 'helm.toolkit.fluxcd.io/name': 'teams', 'helm.toolkit.fluxcd.io/namespace': 'flux-system' }
  const cases: [object, string | undefined][] = [
    [{ labels: { team: 'a' } }, undefined],
    [{ labels: instance }, 'Argo CD application teams'],
    [
      { annotations: { 'argocd.argoproj.io/tracking-id': 'teams:leasehold.dev/Tenant:/a' } },
      'Argo CD application teams',
    ],
    [{ labels: instance, annotations: { 'meta.helm.sh/release-name': 'teams' } }, 'Helm release teams'],
    [{ labels: { ...instance, ...flux } }, 'Flux HelmRelease flux-system/teams'],
  ]
  for (const [metadata, owner] of cases) t.equal(gitOwnerOf({ metadata } as any), owner)
})

t.test('wrong arguments are refused before any cluster is asked', async (t) => {
  const cases: [string, RegExp][] = [
    ['adopt', /name one Tenant, or pass --all/],
    ['adopt shop --all', /name one Tenant, or pass --all/],
    ['adopt --all --audit', /need the namespaces named/],
    ['adopt a,b', /Expected a name/],
    ['join --timeout 5', /Expected a duration/],
    ['retained purge', /name what to purge, or pass --all/],
    ['retained purge shop --all', /name what to purge, or pass --all/],
  ]
  for (const [line, stderr] of cases) t.match(await leasehold(line.split(' ')), { code: 1, stderr }, line)
})

t.test('each command has examples', async (t) => {
  for (const command of ['join', 'whoami', 'adopt', 'offboard', 'retained list', 'retained purge', 'import capsule']) {
    t.match((await leasehold([...command.split(' '), '--help'])).stdout, `Examples:\n  leasehold ${command}`)
  }
})

t.test('on a terminal, only a yes goes ahead', needs('script'), async (t) => {
  const program = `import('./src/cli/confirm.ts').then((m) => m.confirm('Go?', {})).then(() => process.exit(0), () => process.exit(3))`
  const env = { NODE: process.execPath, PROGRAM: program }
  for (const [input, code] of [
    ['y\n', 0],
    ['n\n', 3],
    ['\n', 3],
  ] as const) {
    const command = '"$NODE" --import tsx -e "$PROGRAM"'
    t.match(await run('script', ['-qec', command, '/dev/null'], { input, env }), { code, stdout: /Go\? \[y\/N\]/ })
  }
})
