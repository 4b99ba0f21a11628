import t from 'tap'
import { commandFiles, sessionScript } from '../../src/agent/scripts.ts'
import { run } from '../support/programs.ts'
import { envOf, named, rendered, running } from '../support/workspace-hook.ts'
import { exec, tools } from '../support/workspaces.ts'

t.test('overrides reach no Secret, Service or injector', async (t) => {
  const metadata = { labels: { app: 'smuggled' }, annotations: { 'k8s.v1.cni.cncf.io/networks': 'smuggled' } }
  const envFrom = [{ secretRef: { name: 'smuggled' } }]
  const { pod, status, reason } = rendered({
    attributes: { 'pod-overrides': { metadata } },
    components: [tools({}, { 'pod-overrides': { metadata }, 'container-overrides': { envFrom } })],
  })
  t.equal(reason, 'Running')
  t.notMatch(JSON.stringify(pod), 'smuggled')
  t.same(
    status.warnings.map((warning: string) => warning.split(' is ignored')[0]),
    [
      'attributes.pod-overrides.metadata',
      'components[0].attributes.pod-overrides.metadata',
      'components[0].attributes.container-overrides.envFrom',
    ],
  )
})

const pathsOf = (container: any) => container.volumeMounts?.map(({ mountPath }: any) => mountPath) ?? []

t.test('a second container of tools is kept alive, with a home and a name', async (t) => {
  const second = (container: object, attributes?: object) => {
    const components = [tools(), { name: 'second', container, attributes }]
    const built = named(rendered({ components, commands: [exec('a', 'true', 'second')] }).pod.spec.containers, 'second')
    t.ok(pathsOf(built).includes('/run/secrets/leasehold'), 'commands have the profile')
    const has = (path: string) => pathsOf(built).includes(path)
    return [built.command?.[0], envOf(built).HOME, has('/home/user'), has('/etc/passwd')]
  }
  const endpoints = [{ name: 'web', targetPort: 8080 }]
  for (const container of [{ image: 'maven:3', endpoints }, { image: 'example.com/sdk' }]) {
    t.strictSame(second(container), ['/leasehold/tools/bin/runner', '/home/user', true, true])
  }
  const untouched = [undefined, undefined, false, false]
  for (const container of [{ image: 'postgres' }, { image: 'nginx', endpoints }])
    t.strictSame(second(container), untouched)
  t.strictSame(second({ image: 'maven' }, { 'leasehold.dev/keep-entrypoint': true }), untouched)
})

t.test('preStart commands have the session, at later starts too', async (t) => {
  const it = running({ devfile: { components: [tools()], commands: [exec('a', 'true')], events: { preStart: ['a'] } } })
  t.ok(it.sync().status.prepared)
  it.pod = undefined
  const [first, second, ...more] = it.sync().pod.spec.initContainers
  t.same([first.args, more], [['clone'], []])
  for (const path of ['/leasehold', '/run/leasehold', '/run/secrets/leasehold']) t.ok(pathsOf(second).includes(path))
})

t.test('a once-only command is told by its script and image', async (t) => {
  const marker = (line: string, image: string, ...more: object[]) => {
    const whole = { id: 'all', composite: { commands: ['a'] }, attributes: { 'leasehold.dev/once': true } }
    const { commands } = rendered({
      components: [tools({ image }), ...more],
      commands: [exec('a', line), whole],
    }).config
    const files = commandFiles(commands[1], new Map(commands.map((command: any) => [command.id, command])))
    return /once\/\S+/.exec(files['all.start'] ?? '')?.[0]
  }
  const markers = [marker('a', 'node:22'), marker('a', 'node:22'), marker('b', 'node:22'), marker('a', 'node:24')]
  t.same(
    markers.map((name) => markers.indexOf(name)),
    [0, 0, 2, 3],
  )
  t.equal(marker('a', 'node:22', { name: 'projects', volume: { ephemeral: true } }), undefined)
})

t.test('$$ in a session variable is a plain $', async (t) => {
  const script = sessionScript({ main: 'tools', sessionEnv: { A: 'x', B: 'pa$$word $A' } }, {})
  const { stdout } = await run('sh', ['-c', `${script.split('\n').slice(-3).join('\n')}echo "$B"`])
  t.equal(stdout, 'pa$word x\n')
})
