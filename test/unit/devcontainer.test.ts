import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { resolveCommand } from '../../hooks/workspace/index.ts'
import { sessionScript } from '../../src/agent/scripts.ts'
import { interpolate, parseEnvFile } from '../../src/client/source/devcontainer/environment.ts'
import { PLAIN_GIT, pushed, repository } from '../support/git-repositories.ts'
import { ROOT, run } from '../support/programs.ts'
import { projectFolder, resolved } from '../support/projects.ts'

Object.assign(process.env, PLAIN_GIT)

const CONFIG = '.devcontainer/devcontainer.json'
const COMPOSE = { dockerComposeFile: 'compose.yml', service: 'app', workspaceFolder: '/workspaces/app' }
// A reference in the formats under test, not in this file.
const ref = (inner: string) => `\${${inner}}`

function checkout(t: any, files: Record<string, unknown>): string {
  return pushed(repository(projectFolder(t, files), { 'README.md': '' }))
}

const convert = (t: any, config: unknown, files = {}, options = {}) =>
  resolved(checkout(t, { [CONFIG]: config, ...files }), options)
const envOf = ({ container }: any) => Object.fromEntries(container.env.map(({ name, value }: any) => [name, value]))

t.test('every field that a workspace honours', async (t) => {
  const { devfile, warnings } = await convert(
    t,
    `\uFEFF// A comment, and trailing commas.\r\n${JSON.stringify({
      name: 'App',
      image: 'node:24',
      containerEnv: { PORT: 3000, HERE: `${ref('containerWorkspaceFolder')}/x`, LITERAL: '$(HOME) $$ $x' },
      remoteEnv: { PATH: `${ref('containerEnv:PATH')}:/x`, MODE: ref('containerEnv:MODE:dev'), GONE: null },
      remoteUser: 'node',
      forwardPorts: [3000, '9229'],
      appPort: '8080:80',
      hostRequirements: { cpus: 2, memory: '4gb', storage: '32GB', gpu: 'optional' },
      mounts: [
        `source=${ref('localWorkspaceFolderBasename')}_cache,target=/cache,type=volume`,
        { type: 'tmpfs', target: '/scratch' },
        `source=modules,target=${ref('containerWorkspaceFolder')}/node_modules`,
      ],
      runArgs: ['--init', '--name', 'x', '-e', 'A=1=2', '--memory=2g'],
      customizations: {
        vscode: {
          extensions: ['a.b', 'c.d', '-c.d'],
          settings: {
            'x.path': ref('containerWorkspaceFolderBasename'),
            env: ref('env:A') + ref('containerEnv:B'),
            on: true,
          },
        },
      },
      onCreateCommand: ['npm', 'ci'],
      postCreateCommand: { Server: 'make a', db: ['make', 'b'] },
      postStartCommand: 'echo $HOME',
      postAttachCommand: '',
    }).replace(/}$/, ',}')}`,
  )
  const exec = (id: string, commandLine: string) => ({ id, exec: { component: 'dev', commandLine } })
  const once = { attributes: { 'leasehold.dev/once': true } }
  const scratch = devfile.components[2].name
  t.strictSame(warnings, [])
  t.strictSame(devfile, {
    schemaVersion: '2.3.0',
    metadata: { displayName: 'App' },
    attributes: {
      'leasehold.dev/extensions': ['a.b'],
      'leasehold.dev/settings': { 'x.path': 'app', env: ref('env:A') + ref('env:B'), on: true },
      'leasehold.dev/user': 'node',
      'leasehold.dev/workspace-folder': '/workspaces/app',
      'leasehold.dev/host-requirements': { cpu: '2', memory: '4Gi', storage: '32Gi' },
      'leasehold.dev/session-env': { PATH: `${ref('PATH')}:/x`, MODE: ref('MODE:-dev') },
    },
    components: [
      {
        name: 'dev',
        container: {
          image: 'node:24',
          env: Object.entries({ PORT: '3000', HERE: '/workspaces/app/x', LITERAL: '$$(HOME) $$$ $x', A: '1=2' }).map(
            ([name, value]) => ({ name, value }),
          ),
          memoryLimit: '2Gi',
          sourceMapping: '/workspaces',
          volumeMounts: [
            { name: 'app-cache-volume', path: '/cache' },
            { name: scratch, path: '/scratch' },
          ],
          endpoints: [3000, 9229, 80].map((port) => ({ name: `port-${port}`, targetPort: port })),
        },
      },
      { name: 'app-cache-volume', volume: {} },
      { name: scratch, volume: { ephemeral: true } },
    ],
    commands: [
      { ...exec('on-create', "'npm' 'ci'"), ...once },
      exec('post-create-server', 'make a'),
      exec('post-create-db', "'make' 'b'"),
      { id: 'post-create', composite: { parallel: true, commands: ['post-create-server', 'post-create-db'] }, ...once },
      exec('post-start', 'echo $HOME'),
    ],
    events: { postStart: ['on-create', 'post-create', 'post-start'] },
    projects: [
      {
        name: 'app',
        git: { remotes: { origin: 'https://git.example.com/team/app.git' }, checkoutFrom: { revision: 'main' } },
      },
    ],
  })
})

t.test('the words of a command in list form reach the program unchanged', async (t) => {
  const words = ["it's", '$HOME', '`id`', 'a b; c', '"\\']
  const { devfile } = await convert(t, { image: 'x', postStartCommand: ['printf', '%s\\n', ...words] })
  const [program, ...args] = (resolveCommand({ spec: { devfile } } as any, 'post-start') as any).argv
  t.same((await run(program, args)).stdout.trimEnd().split('\n'), words)
})

t.test("in such a word, only the container's variables expand", async (t) => {
  const words = [`$A ${ref('containerEnv:A')}/x`, ref(`containerEnv:NONE:it's "$A"`), '', ref('containerEnv:NONE')]
  const { devfile } = await convert(t, { image: 'x', postStartCommand: ['printf', '<%s>', ...words] })
  const { argv } = resolveCommand({ spec: { devfile } } as any, 'post-start') as any
  t.equal((await run('env', ['A=a  *', ...argv])).stdout, `<$A a  */x><it's "$A"><><>`)
})

t.test("in remoteEnv, only the container's variables expand", async (t) => {
  const plain = ['pa$word', '$$A$', ref('A'), '`id` $(id) \\$A "\'']
  const values = [...plain, `$${ref('containerEnv:A')}$A${ref('containerEnv:NONE:b')}`]
  const remoteEnv = Object.fromEntries(values.map((value, index) => [`V${index}`, value]))
  const { devfile } = await convert(t, { image: 'x', remoteEnv })
  const script = sessionScript({ sessionEnv: devfile.attributes['leasehold.dev/session-env'] } as any, {})
  const { stdout } = await run('env', ['A=a', 'sh', '-c', `${script}printenv ${Object.keys(remoteEnv).join(' ')}`])
  t.same(stdout.trimEnd().split('\n'), [...plain, '$a$Ab'])
})

t.test('the project is where the file expects it', async (t) => {
  const mount = (source: string, target: string) =>
    `source=${ref('localWorkspaceFolder')}${source},target=${target},type=bind`
  const cases: [object, string, string, number][] = [
    [{ workspaceFolder: '/workspaces/app/web' }, '/workspaces/app/web', '/workspaces', 0],
    [{ workspaceFolder: '/var/www', workspaceMount: mount('', '/var/www') }, '/var/www', '/projects', 0],
    [{ workspaceFolder: '/workspaces/old-name' }, '/workspaces/old-name', '/projects', 0],
    [{ workspaceFolder: '/src/web', workspaceMount: mount('', '/src') }, '/workspaces/app/web', '/workspaces', 1],
    [{ workspaceFolder: '/src', workspaceMount: mount('/web', '/src') }, '/workspaces/app/web', '/workspaces', 1],
  ]
  for (const [fields, ...expected] of cases) {
    const { devfile, warnings } = await convert(t, { image: 'x', ...fields })
    const found = [
      devfile.attributes['leasehold.dev/workspace-folder'],
      devfile.components[0].container.sourceMapping,
      warnings.length,
    ]
    t.same(found, expected, JSON.stringify(fields))
  }
})

t.test('what is not honoured is said, with its line', async (t) => {
  const { warnings } = await convert(t, {
    image: 'x',
    initializeCommand: 'true',
    privileged: true,
    capAdd: [],
    postCreateComand: 'make',
    runArgs: ['--network', 'host'],
    mounts: [`source=${ref('localEnv:HOME')}/.ssh,target=/keys,type=bind`],
  })
  t.equal(warnings.length, 5)
  t.match(warnings, [
    /json:3:3: initializeCommand: is not run/,
    /:4:3: privileged/,
    /:6:3: .*not a known field/,
    /--network is ignored/,
    /nothing is mounted at \/keys/,
  ])
})

t.test('a mistake has its line, whoever finds it', async (t) => {
  const faults: [unknown, RegExp][] = [
    [{ image: 'x', forwardPorts: [80, 70_000] }, /:5:5: forwardPorts\[1\]: expected a port/],
    [{ image: 'x', hostRequirements: { memory: 'lots' } }, /:4:5: hostRequirements.memory: expected a size/],
    [{ image: 'x', containerEnv: ['A=1'] }, /:3:3: containerEnv: expected a map/],
    [{ image: 'x', containerEnv: { A: 'a', 'B C': 'b' } }, /:5:5: containerEnv.B C: expected a variable's name/],
    [{ name: 'n', image: 'two words' }, /:3:3: image: "two words" is not an image's name/],
    [{ image: 'x', remoteUser: 'Not A User' }, /:3:3: remoteUser: expected a login name/],
    [
      { image: 'x', containerEnv: { PATH: ref('containerEnv:PATH') } },
      /:4:5: containerEnv.PATH: .*move it to remoteEnv/,
    ],
    [{ name: 'n' }, /needs image, build or dockerComposeFile/],
    ['{"image": "x" "a": 1}', /:1:15: invalid JSON/],
  ]
  for (const [config, message] of faults) await t.rejects(convert(t, config), message)
})

t.test('a build is named with the way to prebuild it, and --image uses the result', async (t) => {
  const config = { build: { dockerfile: 'Dev.Dockerfile' }, features: { 'ghcr.io/x/go:1': {} } }
  await t.rejects(
    convert(t, config),
    /:2:3: build: needs an image build from Dev.Dockerfile and for the features ghcr.io\/x\/go:1\..*cli build.*--image /s,
  )
  t.match(await convert(t, config, {}, { images: ['built:1'] }), {
    devfile: { components: [{ container: { image: 'built:1' } }] },
  })
  t.equal((await convert(t, { image: 'x', features: {} })).devfile.components[0].container.image, 'x')
  const files = { '.devcontainer/compose.yml': 'services:\n  app: {image: x}\n  worker: {build: ../worker}\n' }
  await t.rejects(convert(t, COMPOSE, files), /compose.yml:3:12: .*from ..\/worker\/Dockerfile.*--image worker=/s)
  t.equal((await convert(t, COMPOSE, files, { images: ['worker=w:1'] })).devfile.components[1].container.image, 'w:1')
  await t.rejects(convert(t, COMPOSE, files, { images: ['wroker=w:1'] }), /no container "wroker"; there is app, worker/)
})

t.test('Compose services become containers of the pod', async (t) => {
  const files = {
    '.devcontainer/.env': 'PG=16\n',
    '.devcontainer/db.env': 'POSTGRES_PASSWORD=p#ss # a comment\nPOSTGRES_DB=early\n',
    'common.yml': 'services:\n  base: {image: redis, command: redis-server --save "" --dir \'/my data\'}\n',
    '.devcontainer/compose.yml': `services:
  db:
    image: postgres:${ref('PG:-15')}
    env_file: db.env
    environment: {POSTGRES_DB: app, EULA: Y, VERSION: 1.10}
    volumes: [db_data:/var/lib/postgresql, ./init.sql:/init.sql:ro]
    ports: ["15432:5432"]
    deploy: {resources: {limits: {memory: 512M, cpus: 0.5}}}
    privileged: true
  app:
    image: old
    command: sleep infinity
    volumes: ["../..:/workspaces:cached"]
    environment: [OLD=1]
    depends_on: {cache: {condition: service_started}}
  cache: {extends: {file: ../common.yml, service: base}, profiles: [extra], hostname: Redis, ports: [6379]}
  docs: {build: ., profiles: [extra]}
`,
    '.devcontainer/more.yml':
      'services:\n  app: {image: new, environment: !override [PRICE=$$5]}\n  cache: {ports: !reset []}\n',
  }
  const config = { ...COMPOSE, dockerComposeFile: ['compose.yml', 'more.yml'], forwardPorts: [5432, 'cache:6380'] }
  const { devfile, warnings } = await convert(t, config, files)
  const [app, db, cache, volume, ...rest] = devfile.components
  t.strictSame(app.container, {
    image: 'new',
    args: ['sleep', 'infinity'],
    env: [{ name: 'PRICE', value: '$5' }],
    sourceMapping: '/workspaces',
  })
  t.strictSame(envOf(db), {
    POSTGRES_PASSWORD: 'p#ss',
    POSTGRES_DB: 'app',
    EULA: 'Y',
    VERSION: '1.10',
    PGDATA: '/var/lib/postgresql/pgdata',
  })
  t.hasStrict(db.container, {
    image: 'postgres:16',
    memoryLimit: '512Mi',
    cpuLimit: '0.5',
    mountSources: false,
    endpoints: [{ targetPort: 5432 }],
  })
  t.strictSame(
    [db.container.volumeMounts, volume, rest],
    [
      [{ name: 'db-data-volume', path: '/var/lib/postgresql' }],
      { name: 'db-data-volume', volume: {} },
      [{ name: cache.container.volumeMounts[0].name, volume: {} }],
    ],
  )
  t.strictSame(cache.container.args, ['redis-server', '--save', '', '--dir', '/my data'])
  t.strictSame(cache.container.endpoints, [{ name: 'port-6380', targetPort: 6380 }])
  t.strictSame(devfile.attributes['pod-overrides'].spec.hostAliases, [
    { ip: '127.0.0.1', hostnames: ['app', 'db', 'cache', 'redis'] },
  ])
  t.match(warnings, {
    length: 2,
    0: /compose.yml:9:5: services.db.privileged/,
    1: /compose.yml:6:44: .*nothing is mounted at \/init.sql/,
  })
  const few = await convert(t, { ...config, runServices: [] }, files)
  t.same(
    few.devfile.components.map(({ name }: any) => name),
    ['app', 'cache', rest[0].name],
    'runServices, and what they depend on',
  )
  await t.rejects(convert(t, { ...config, service: 'ap' }, files), /service: .*they have db, app, cache, docs/)
  await t.rejects(
    convert(t, COMPOSE, { '.devcontainer/compose.yml': 'services: {app: {extends: app}}' }),
    /forms a cycle/,
  )
})

t.test('nothing of this machine reaches the cluster unasked', async (t) => {
  process.env.TOKEN = 's3cret'
  const folder = checkout(t, {
    [CONFIG]: { ...COMPOSE, containerEnv: { A: ref('localEnv:TOKEN'), B: ref('localEnv:TOKEN:none') } },
    '.devcontainer/compose.yml': 'services:\n  app: {image: x, env_file: ../.env, environment: [TOKEN, C=$TOKEN]}\n',
    '.gitignore': '.env',
  })
  writeFileSync(join(folder, '.env'), 'D=s3cret')
  const closed = await resolved(folder)
  t.strictSame(envOf(closed.devfile.components[0]), { A: '', B: 'none', C: '' })
  t.match(closed.warnings.join('\n'), /--read-untracked.*--local-env TOKEN/s)
  const opened = await resolved(folder, { localEnv: { TOKEN: 't' }, readUntracked: true })
  t.strictSame(envOf(opened.devfile.components[0]), { A: 't', B: 't', C: 't', D: 's3cret', TOKEN: 't' })

  for (const file of ['../../outside.env', 'link.env']) {
    const compose = `services: {app: {image: x, env_file: ${file}}}`
    const project = projectFolder(t, {
      [CONFIG]: COMPOSE,
      '.devcontainer/compose.yml': compose,
      '../outside.env': 'A=s3cret',
    })
    symlinkSync('../../outside.env', join(project, '.devcontainer/link.env'))
    await t.rejects(resolved(project), /lies outside the project/, file)
  }
})

t.test("Compose's variables and env files", async (t) => {
  const values = new Map(Object.entries({ A: 'a', EMPTY: '' }))
  const context = { lookup: (name: string) => values.get(name), unset() {}, fail: (text: string) => new Error(text) }
  const cases = {
    'A:-x': 'a',
    'EMPTY:-x': 'x',
    'EMPTY-x': '',
    'A:+x': 'x',
    'NO+x': '',
    [`NO:-${ref('NO:-$A')}!`]: 'a!',
    NO: '',
  }
  for (const [inner, value] of Object.entries(cases))
    t.equal(interpolate(`<${ref(inner)}>`, context), `<${value}>`, inner)
  t.throws(() => interpolate(ref('NO:?say why'), context), /NO must be set \(say why\)/)
  t.throws(() => interpolate(ref('A').slice(0, -1), context), /not well formed/)
  fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom(...'$${}A:-') }),
      (text) => interpolate(text.replaceAll('$', '$$$$'), context) === text,
    ),
    { seed: 1 },
  )
  const parse = (text: string) => Object.fromEntries(parseEnvFile(text, '.env', { warn() {} }, () => undefined))
  const text = `# note\r\n\r\nexport A = 1 \r\nB="x\\n$A \\$A" # note\nC='$A\ny'\nD=\nE=a#b\nF\nG= # note`
  t.strictSame(parse(text), { A: '1', B: 'x\n1 $A', C: '$A\ny', D: '', E: 'a#b', G: '' })
  t.throws(() => parse('A=1\nB="open\n'), /\.env:2:1: expected NAME=value/)
  t.throws(() => parse(`A=x\n${'A=$A$A\n'.repeat(40)}`), /grows beyond/)
})

const CORPUS = join(ROOT, '../shared/devcontainers')

const NEED_A_BUILD = `anaconda cpp docker-existing-dockerfile docker-in-docker docker-outside-of-docker java
  kubernetes-helm-minikube kubernetes-helm miniconda powershell`
const LACK_COMPOSE = `anaconda-postgres cpp-mariadb docker-existing-docker-compose docker-outside-of-docker-compose
  dotnet-mssql dotnet-postgres go-postgres java-postgres javascript-node-mongo
  javascript-node-postgres miniconda-postgres php-mariadb postgres ruby-rails-postgres
  rust-postgres`

function outcomeOf(message: string): string {
  if (/json:\d+:\d+: dockerComposeFile.*was not found.*the service "[\w-]+".*cli build.*--image/s.test(message)) {
    return 'lacks its Compose file'
  }
  return /json:\d+:\d+: .*needs an image build.*cli build.*--image/s.test(message) ? 'needs a build' : message
}

t.test(
  'each template renders, or names its build or its missing file',
  { skip: !existsSync(CORPUS) && '../shared is absent' },
  async (t) => {
    const expected = new Map([
      ...NEED_A_BUILD.split(/\s+/).map((name) => [`${name}.json`, 'needs a build'] as const),
      ...LACK_COMPOSE.split(/\s+/).map((name) => [`${name}.json`, 'lacks its Compose file'] as const),
    ])
    const files = readdirSync(CORPUS).filter((name) => name.endsWith('.json'))
    t.equal(files.length, 40)
    for (const name of files) {
      const outcome = await resolved(join(CORPUS, name)).then(
        () => 'renders',
        (error) => outcomeOf(error.message),
      )
      t.equal(outcome, expected.get(name) ?? 'renders', name)
      if (outcome === 'renders') continue
      const { devfile } = await resolved(join(CORPUS, name), { images: ['built:1'] })
      t.equal(devfile.components[0].container.image, 'built:1')
    }
  },
)
