import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { parse } from 'yaml'
import { resolveCommand } from '../../hooks/workspace/index.ts'
import { shellExpand, shellQuote } from '../../hooks/workspace/layout.ts'
import { envOf, named, rendered } from '../support/workspace-hook.ts'
import { exec, gitProject, needsDevfiles, registryDevfiles, tools, workspaceOf } from '../support/workspaces.ts'

const URL = 'https://git.example.com/app.git'
const components = [tools()]
const composite = (id: string, ...commands: string[]) => ({ id, composite: { commands } })
const endpoint = (name: string, targetPort: number) => ({ endpoints: [{ name, targetPort }] })

t.test('every registry stack renders', needsDevfiles, async (t) => {
  for (const file of registryDevfiles())
    t.equal(rendered(parse(readFileSync(file, 'utf8'))).reason, 'Running', basename(file))
})

t.test('a mistake is named with its path', async (t) => {
  const doubling = Array.from({ length: 40 }, (_, n) => composite(`c${n + 1}`, `c${n}`, `c${n}`))
  const cases: [object, string][] = [
    [{ apiVersion: '1.0.0' }, 'apiVersion: devfile 1.0'],
    [{ schemaVersion: '3.0.0' }, 'schemaVersion: expected 2.0.0 to 2.3.x'],
    [{ parent: { id: 'nodejs' } }, 'parent: must be merged'],
    [{ components: [tools({ memorylimit: '1Gi' })] }, 'components[0].container.memorylimit: unknown field'],
    [{ components: [{ name: 'a', container: {} }] }, 'components[0].container.image: is required'],
    [{ components: [{ name: 'a' }] }, 'components[0]: needs exactly one of'],
    [{ components: [tools(), tools()] }, 'components[1].name: the name "tools" is used twice'],
    [{ components: [{ ...tools(), name: 'leasehold-agent' }] }, 'components[0].name: names that start'],
    [{ components: [tools({ image: 'node:{{tag}}' })] }, 'components[0].container.image: "node:{{tag}}"'],
    [{ components: [tools({ cpuRequest: 2, cpuLimit: '500m' })] }, 'components[0].container.cpuRequest: is more than'],
    [
      { components: [tools({ volumeMounts: [{ name: 'm2' }] })] },
      'components[0].container.volumeMounts[0].name: there is no',
    ],
    [{ components: [tools({ sourceMapping: '/' })] }, 'components[0].container.sourceMapping: nothing can be mounted'],
    [
      { components: [tools({ env: [{ name: 'PROJECTS_ROOT' }] })] },
      'components[0].container.env[0].name: is set for you',
    ],
    [{ components: [tools(endpoint('a', 13337))] }, 'components[0].container.endpoints[0].targetPort: Leasehold uses'],
    [
      { components: [tools(endpoint('a', 80)), { ...tools(endpoint('b', 80)), name: 'b' }] },
      'components[1].container.endpoints[0].targetPort: tools uses',
    ],
    [
      { components: [tools({ volumeMounts: [{ name: 'v', path: '/projects/' }] }), { name: 'v', volume: {} }] },
      'components[0].container.volumeMounts: a volume would hide',
    ],
    [{ components, commands: [exec('a', 'true', 'other')] }, 'commands[0].exec.component: there is no container'],
    [
      { components, commands: [composite('a', 'b'), composite('b', 'a')] },
      'commands[1].composite.commands[0]: the command "a" includes itself',
    ],
    [
      { components, commands: [exec('c0', 'true'), ...doubling] },
      'commands[9].composite.commands: comes to more than 256',
    ],
    [{ components, events: { postStart: ['a'] } }, 'events.postStart[0]: there is no command'],
    [
      { projects: [gitProject('a', URL, { clonePath: 'b/../../home' })] },
      'projects[0].clonePath: must be a relative path',
    ],
    [
      { projects: [gitProject('a', URL), gitProject('b', URL, { clonePath: 'a/' })] },
      'projects[1].clonePath: the folder "a"',
    ],
    [
      { projects: [{ name: 'a', git: { remotes: { x: URL, y: URL } } }] },
      'projects[0].git.checkoutFrom.remote: must name one',
    ],
    [
      { attributes: { 'controller.devfile.io/use-starter-project': 'a' } },
      'attributes.controller.devfile.io/use-starter-project: must name',
    ],
    [
      { attributes: { 'pod-overrides': { spec: { serviceAccountName: 'admin' } } } },
      'attributes.pod-overrides.spec.serviceAccountName: unknown field',
    ],
    [
      { attributes: { 'pod-overrides': { spec: { volumes: [] } } } },
      'attributes.pod-overrides.spec.volumes: unknown field',
    ],
    [
      { components: [tools({}, { 'container-overrides': { securityContext: { privileged: true } } })] },
      'components[0].attributes.container-overrides.securityContext.privileged: unknown',
    ],
  ]
  for (const [devfile, expected] of cases) {
    const { message, pod } = rendered(devfile)
    t.same([message.slice(0, expected.length + 13), pod], [`spec.devfile.${expected}`, undefined], expected)
  }
})

t.test('size and depth are limited, before and after variables', async (t) => {
  const variables = { big: 'x'.repeat(100_000) }
  t.match(
    rendered({ variables, components: [tools({ args: ['{{big}}'.repeat(10_000)] })] }).message,
    'larger than 256 KiB',
  )
  t.match(rendered({ metadata: JSON.parse(`${'['.repeat(99)}${']'.repeat(99)}`) }).message, 'more than 32 levels')
  t.match(rendered({ components, commands: [exec('a', '$'.repeat(30_000))] }).message, 'more than 120 KiB')
})

t.test('what people type is taken as they mean it', async (t) => {
  const { main, pod } = rendered(
    parse(`
      variables: {tag: 24}
      projects:
      components:
        - name: tools
          container:
            image: "node:{{ tag }}"
            args: [sleep, 1000]
            cpuLimit: 0.5
            memoryLimit: 1.5Gi
            env: [{name: A, value: 1}, {name: B, value: false}, {name: C, value: }, {name: A, value: 2}]
            volumeMounts: [{name: cache}]
        - name: cache
          volume:`),
    { editor: 'none' },
    { idle: { seconds: 0 } },
  )
  t.match(main, { image: 'node:24', args: ['sleep', '1000'], resources: { limits: { cpu: '500m', memory: '1536Mi' } } })
  t.strictSame(
    main.env.filter(({ name }: any) => name.length === 1),
    [{ name: 'A', value: '2' }, { name: 'B', value: 'false' }, { name: 'C' }],
  )
  t.same(main.volumeMounts[0], { name: 'data', mountPath: '/cache', subPath: 'volumes/cache' })
  t.equal(pod.spec.containers.length, 1, 'with no editor and nothing to fetch, run or watch, there is no agent')
})

t.test('what is not run is a warning', async (t) => {
  const { status, reason } = rendered({
    components: [
      tools({ dedicatedPod: true }),
      { name: 'build', image: { imageName: 'app' } },
      { name: 'db', kubernetes: { uri: 'db.yaml' } },
    ],
    commands: [{ id: 'deploy', apply: { component: 'db' } }, exec('bye', 'true')],
    events: { preStart: ['deploy'], postStart: ['deploy'], postStop: ['bye'] },
  })
  t.equal(reason, 'Running')
  t.match(status.warnings, [
    /image component "build"/,
    /kubernetes component "db"/,
    /dedicatedPod/,
    /preStart.*"deploy"/,
    /postStart.*"deploy"/,
    /postStop.*"bye"/,
  ])
})

t.test('projects', async (t) => {
  const starterProjects = [{ name: 'demo', zip: { location: URL }, subDir: '/web/' }]
  const source = (devfile: object) => envOf(rendered(devfile).main).PROJECT_SOURCE
  t.equal(source({ starterProjects }), '/projects')
  const attributes = { 'controller.devfile.io/use-starter-project': 'demo' }
  t.equal(source({ starterProjects, attributes, dependentProjects: [gitProject('lib', URL)] }), '/projects/demo')
  t.same(rendered({ starterProjects, attributes }).config.projects, [{ path: 'demo', zip: URL, subDir: 'web' }])
  const git = { remotes: { a: `${URL}/a`, z: URL }, checkoutFrom: { remote: 'z', revision: 2 } }
  const projects = [{ name: 'app', clonePath: 'src/app', git, attributes: { sparseCheckout: 'docs web' } }]
  t.equal(source({ projects, components: [tools({ sourceMapping: '/code' })] }), '/code/src/app')
  t.strictSame(rendered({ projects }).config.projects, [
    {
      path: 'src/app',
      remotes: [
        ['z', URL],
        ['a', `${URL}/a`],
      ],
      revision: '2',
      sparse: ['docs', 'web'],
    },
  ])
  t.notOk(rendered({ projects, attributes: { 'controller.devfile.io/project-clone': 'disable' } }).config.projects)
  t.notOk(rendered({ projects }).inits.includes('leasehold-clone'), 'the editor starts while it clones')
  t.ok(
    rendered({ projects, components: [tools({ command: ['npm', 'start'] })] }).inits.includes('leasehold-clone'),
    'a program waits',
  )
})

t.test('entrypoints', async (t) => {
  const db = { name: 'db', container: { image: 'example/store', mountSources: false } }
  const { pod, main } = rendered({ components: [db, tools()] })
  t.equal(main.name, 'tools')
  t.same(
    [named(pod.spec.containers, 'db').command, named(pod.spec.containers, 'db').volumeMounts],
    [undefined, [{ name: 'metadata', mountPath: '/devworkspace-metadata' }]],
  )
  const postgres = { name: 'db', container: { image: 'registry.example.com/rhel9/postgresql-16:1' } }
  t.equal(rendered({ components: [postgres, tools()] }).main.name, 'tools', 'nobody works in a database')
  t.equal(rendered({ components: [postgres] }).main.command, undefined, 'and it runs even when it is alone')
  const kept = rendered({ components: [tools({}, { 'leasehold.dev/keep-entrypoint': true })] }).main
  t.same(
    [kept.command, kept.lifecycle.postStart.exec.command],
    [undefined, ['/leasehold/tools/bin/runner', '--detach']],
  )
  t.match(rendered({}).main, { name: 'tools', image: /devcontainers\/base/ }, "no container means the class's image")
})

t.test('a command runs in its folder, with its variables', async (t) => {
  const env = [{ name: 'WHERE', value: `\${PROJECT_SOURCE}/x "$(id)" \${UNSET:-or}` }]
  const commands = [
    exec('a', 'echo "$PWD $WHERE"\r\n', 'tools', { workingDir: '$PROJECT_SOURCE', env }),
    composite('all', 'a'),
  ]
  const tree: any = resolveCommand(workspaceOf('app', { devfile: { components, commands } }), 'all')
  const [program, ...args] = tree.steps[0].argv
  t.equal(
    execFileSync(program, args, { env: { PROJECT_SOURCE: '/usr' }, encoding: 'utf8' }),
    '/usr /usr/x "$(id)" or\n',
  )
  t.throws(() => resolveCommand(workspaceOf('app', { devfile: { components, commands } }), 'b'), /it has a, all/)
})

t.test('text stays text in a shell', async (t) => {
  const unit = fc.constantFrom(...'$`"\'\\(){}!; \n*#-1')
  const texts = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 }).filter((text) => !/\$\{1/.test(text))
  for (const quote of [shellQuote, shellExpand]) {
    const output = execFileSync('/bin/sh', ['-c', `printf '%s|' ${texts.map(quote).join(' ')}`], { encoding: 'utf8' })
    t.equal(output, `${texts.join('|')}|`, quote.name)
  }
})

t.test('no change to a devfile crashes the hook', async (t) => {
  const devfile = {
    attributes: {
      'leasehold.dev/host-requirements': { cpu: 1 },
      'pod-overrides': { spec: { nodeSelector: { a: 'b' } } },
    },
    variables: { v: 'x' },
    projects: [gitProject('a', URL, { subDir: 'a' })],
    components: [
      tools({
        ...endpoint('a', 80),
        memoryLimit: '1Gi',
        env: [{ name: 'HOME', value: '/h' }],
        volumeMounts: [{ name: 'v', path: '/v' }],
      }),
      { name: 'v', volume: { size: 1 } },
    ],
    commands: [exec('a', '{{v}}'), composite('b', 'a')],
    events: { preStart: ['a'], postStart: ['b'], preStop: ['a'] },
  }
  const awkward = fc.constantFrom(
    '',
    'constructor',
    '__proto__',
    'projects',
    '{{v}}',
    '/',
    0,
    -1,
    1e-300,
    1e300,
    null,
    [],
    [null],
    {},
  )
  const reasons = new Set<string>()
  fc.assert(
    fc.property(fc.nat(), fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 })), (place, value) => {
      let seen = 0
      const changed = JSON.parse(JSON.stringify(devfile), (key, old) => (key && seen++ === place % 72 ? value : old))
      reasons.add(rendered(changed).reason)
    }),
    { seed: 1, numRuns: 800 },
  )
  t.same([...reasons].sort(), ['InvalidDevfile', 'Running', 'UnknownField'])
})
