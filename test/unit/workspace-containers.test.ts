import t from 'tap'
import { commandFiles, sessionScript } from '../../src/agent/scripts.ts'
import { run } from '../support/programs.ts'
import { envOf, named, rendered, running } from '../support/workspace-hook.ts'
import { exec, gitProject, tools } from '../support/workspaces.ts'

t.test('overrides reach no Secret, Service or injector', async (t) => {
  const metadata = { labels: { app: 'smuggled' }, annotations: { 'k8s.v1.cni.cncf.io/networks': 'smuggled' } }
  const envFrom = [{ secretRef: { name: 'smuggled' } }]
  const { pod, status, reason } = rendered({
    attributes: { 'pod-overrides': { metadata } },
    components: [tools({}, { 'pod-overrides': { metadata }, 'container-overrides': { envFrom } })],
  })
  t.equal(reason, 'Running')
  const { 'leasehold.dev/devfile': _inert, ...annotations } = pod.metadata.annotations
  t.notMatch(JSON.stringify([pod.spec, pod.metadata.labels, annotations]), 'smuggled')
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

t.test("DevWorkspace Operator's names and paths reach every container", async (t) => {
  const db = { name: 'db', container: { image: '{{store}}', mountSources: false } }
  const template = { components: [tools(), db], commands: [exec('a', 'true')], events: { preStart: ['a'] } }
  const devfile = { schemaVersion: '2.2.2', variables: { store: 'postgres' }, ...template }
  const { pod, main } = rendered(devfile, { owner: 'dev@example.com' }, { idle: { seconds: 900 }, userNamespace: true })
  for (const container of [main, named(pod.spec.containers, 'db'), pod.spec.initContainers.at(-1)]) {
    t.has(envOf(container), {
      DEVWORKSPACE_NAME: 'app',
      DEVWORKSPACE_NAMESPACE: 'payments',
      DEVWORKSPACE_CREATOR: 'dev@example.com',
      DEVWORKSPACE_IDLE_TIMEOUT: '15m',
      DEVWORKSPACE_METADATA: '/devworkspace-metadata',
      DEVWORKSPACE_ORIGINAL_DEVFILE: '/devworkspace-metadata/original.devworkspace.yaml',
      DEVWORKSPACE_FLATTENED_DEVFILE: '/devworkspace-metadata/flattened.devworkspace.yaml',
      HOST_USERS: 'false',
    })
    t.ok(pathsOf(container).includes('/devworkspace-metadata'))
  }
  const stored = ({ pod }: any) => pod.metadata.annotations['leasehold.dev/devfile']
  t.has(JSON.parse(stored({ pod })), { ...template, components: [tools(), { container: { image: 'postgres' } }] })
  const reversed = Object.fromEntries(Object.entries(devfile).reverse())
  t.equal(stored(rendered(reversed)), stored({ pod }))

  const plain = (container: object) => rendered({ components: [tools(container)] }, { editor: 'none' })
  t.ok(stored(plain({ args: ['serve'] })), "the image's own program may read them")
  t.notOk(stored(plain({})), 'a pod that only waits is kept small')
  const large = rendered({ components: [tools({ env: [{ name: 'A', value: 'x'.repeat(40_000) }] })] })
  t.same(JSON.parse(stored(large)), { components: [], projects: [] })
  t.match(large.status.warnings, [/only the projects' names/])
})

t.test('with a token, the API server is reached without the proxy', async (t) => {
  const proxy = { https: 'http://proxy.example.com' }
  t.match(envOf(rendered({}, {}, { proxy, serviceAccountName: 'dev' }).main).NO_PROXY, '$(KUBERNETES_SERVICE_HOST)')
})

t.test("a container mounts the project's files once they are fetched", async (t) => {
  const withMounts = (...mounts: object[]) => {
    const container = { image: 'postgres', mountSources: false, volumeMounts: [{ name: 'v', path: '/app/modules' }] }
    const db = { name: 'db', container, attributes: { 'leasehold.dev/project-mounts': mounts } }
    const projects = [gitProject('app', 'https://git.example.com/team/app.git')]
    return rendered({ projects, components: [tools(), db, { name: 'v', volume: {} }] })
  }
  const seed = { source: 'app/db/init.sql', path: '/app/seed/init.sql', readOnly: true }
  const { pod, inits, config } = withMounts({ source: 'app/', path: '/app' }, seed)
  t.has(named(pod.spec.containers, 'db').volumeMounts, [
    { mountPath: '/app', subPath: 'projects/app' },
    { mountPath: '/app/modules', subPath: 'volumes/v' },
    { mountPath: '/app/seed/init.sql', subPath: 'projects/app/db/init.sql', readOnly: true },
  ])
  t.ok(inits.includes('leasehold-clone'))
  t.same(config.folders, ['volumes/v', 'projects/app/modules', 'projects/app/seed'], "or they would be root's")
  t.same(config.loosePoints, ['projects/app/seed/init.sql'])
  for (const source of ['../home', '/etc', 'app/../../system'])
    t.match(withMounts({ source, path: '/x' }).message, /project-mounts.*\[0\].source: must be a relative path/)
  t.match(withMounts({ source: 'app', path: '/app/modules' }).message, /two volumes are mounted/)
})
