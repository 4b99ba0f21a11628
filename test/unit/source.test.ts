import { randomBytes } from 'node:crypto'
import { symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { commit, git, PLAIN_GIT, repository } from '../support/git-repositories.ts'
import { gitServer, projectFolder, resolved, webServer } from '../support/projects.ts'

Object.assign(process.env, PLAIN_GIT)

const devfile = (image: string, more = '') =>
  `schemaVersion: 2.2.2\ncomponents:\n  - name: tools\n    container:\n      image: ${image}\n${more}`
const imageOf = ({ devfile }: any) => devfile.components?.[0].container.image

async function host(t: any, files?: Record<string, string>, name = 'app') {
  const root = dirname(projectFolder(t))
  const folder = repository(join(root, 'team', name), files)
  const server = await gitServer(t, root)
  return { root, folder, server, url: `${server.url}/team/${name}` }
}

t.test('a remote repository', async (t) => {
  const { folder, url, server } = await host(t, {
    'devfile.yaml': devfile('one'),
    '.devcontainer.json': '{"image": "unused"}',
    'large.bin': randomBytes(2 ** 20).toString('base64'),
  })
  const first = git(folder, 'rev-parse', 'HEAD')
  git(folder, 'checkout', '-b', 'feature/x')
  commit(folder, { 'devfile.yaml': devfile('two'), 'api/.devfile.yaml': devfile('api'), 'docs/a.md': '' })
  git(folder, 'update-ref', 'refs/pull/7/head', 'HEAD')
  git(folder, 'checkout', 'main')

  t.match(await resolved(`${url}.git`), {
    name: 'app',
    file: 'app/devfile.yaml',
    devfile: {
      components: [{ container: { image: 'one' } }],
      projects: [{ name: 'app', git: { remotes: { origin: `${url}.git` } } }],
    },
  })
  t.ok(server.sent < 20_000, 'only the files that are read are downloaded')
  for (const [suffix, image, revision] of [
    ['#feature/x', 'two', 'feature/x'],
    [`#${first}`, 'one', first],
    [`/commit/${first.slice(0, 8)}`, 'one', first.slice(0, 8)],
    ['/pull/7', 'two', 'refs/pull/7/head'],
    ['/tree/feature/x', 'two', 'feature/x'],
    ['/tree/feature/x/docs', 'two', 'feature/x'],
    ['/blob/feature/x/docs/a.md', 'two', 'feature/x'],
    ['/blob/feature/x/api/.devfile.yaml', 'api', 'feature/x'],
  ]) {
    const result = await resolved(url + suffix)
    t.same([imageOf(result), result.devfile.projects[0].git.checkoutFrom], [image, { revision }], suffix)
  }
  t.match(await resolved(`${url}/tree/feature/x/api`), {
    name: 'api',
    devfile: { attributes: { 'leasehold.dev/workspace-folder': '/projects/app/api' } },
  })
  t.equal(imageOf(await resolved(url, { config: '.devcontainer.json' })), 'unused')
  t.equal(imageOf(await resolved(url, { revision: 'feature/x' })), 'two')
  t.equal(imageOf(await resolved(url, { images: ['mine:1'] })), 'mine:1')
  await t.rejects(resolved(`${url}#nope`), /has no branch, tag or commit "nope"/)
  await t.rejects(resolved(`${url}#--option`), /is not a branch, tag or commit/)
  await t.rejects(resolved(`${url}/tree/main/nope`), /app\/nope: was not found/)

  const secret = await resolved(url.replace('://', '://dev:s3cret@'))
  t.notMatch(JSON.stringify(secret), 's3cret')
  t.match(secret.warnings, [/credentials in the address are not stored/])
  const absent = await resolved(`${url.replace('://', '://dev:s3cret@')}x`).catch((error) => error.message)
  t.match(absent, /cannot read .*not found.*--no-config/s)
  t.notMatch(absent, 's3cret')
  t.equal((await resolved(`${url}x`, { config: false })).name, 'appx', '--no-config asks nobody')
})

t.test('without a configuration, the class chooses the image', async (t) => {
  for (const files of [undefined, { 'README.md': '' }]) {
    const { url } = await host(t, files, 'My_App')
    const projects = [{ name: 'my-app', clonePath: 'My_App', git: { remotes: { origin: url } } }]
    t.strictSame((await resolved(url)).devfile, { schemaVersion: '2.3.0', projects })
  }
  const long = await resolved(`https://git.example.com/team/${'Long_'.repeat(20)}`, { config: false })
  t.equal(long.name, 'long-'.repeat(12).slice(0, 58), 'a name of over 63 characters is shortened')
})

t.test('links, and a choice of configurations, in a repository', async (t) => {
  const { folder, url } = await host(t, {
    '.devcontainer/go/devcontainer.json': '{"image": "go"}',
    '.devcontainer/x.sh': '',
  })
  t.equal(imageOf(await resolved(url)), 'go')
  commit(folder, { '.devcontainer/rust/devcontainer.json': '{"image": "rust"}' })
  await t.rejects(resolved(url), /choose one:\n {2}--config .devcontainer\/go\/devcontainer.json\n.*rust/)
  symlinkSync('config/dev.yaml', join(folder, 'devfile.yaml'))
  commit(folder, { 'config/dev.yaml': devfile('linked') })
  t.equal(imageOf(await resolved(url)), 'linked')
})

t.test("a devfile's own projects", async (t) => {
  const projects = (name: string) =>
    `projects:\n  - {name: ${name}, git: {remotes: {upstream: 'https://example.com/up/app'}}}\n`
  const { folder, url } = await host(t, { 'devfile.yaml': devfile('x', projects('lib')) })
  t.same(
    (await resolved(url)).devfile.projects.map(({ name }: any) => name),
    ['lib', 'app'],
    'keep their place',
  )
  commit(folder, { 'devfile.yaml': devfile('x', projects('app')) })
  const git = { remotes: { upstream: 'https://example.com/up/app', origin: url }, checkoutFrom: { remote: 'origin' } }
  t.strictSame(
    (await resolved(url)).devfile.projects,
    [{ name: 'app', git }],
    'a fork is cloned in place of its original',
  )
})

t.test('a checkout gives its remote and branch, and says what the remote lacks', async (t) => {
  const origin = repository(projectFolder(t), { 'devfile.yaml': devfile('pushed') })
  const folder = join(dirname(origin), 'checkout')
  git(origin, 'clone', '.', folder)
  git(folder, 'remote', 'set-url', 'origin', 'https://dev:s3cret@git.example.com/team/app.git')
  const remotes = { origin: 'https://git.example.com/team/app.git' }
  const clean = await resolved(folder)
  t.strictSame(
    [clean.name, clean.devfile.projects[0].git, clean.warnings],
    ['app', { remotes, checkoutFrom: { revision: 'main' } }, []],
  )
  git(folder, 'checkout', '-b', 'mine')
  commit(folder, { 'a.txt': '' })
  writeFileSync(join(folder, 'devfile.yaml'), devfile('edited'))
  const ahead = await resolved(join(folder, 'devfile.yaml'))
  t.same([imageOf(ahead), ahead.devfile.projects[0].git], ['edited', { remotes }])
  t.match(ahead.warnings, [/uncommitted/, /1 commit that origin lacks/, /branch mine is not on origin/])
  t.match((await resolved(origin)).warnings, [/has no Git remote/])
  writeFileSync(join(folder, 'go.yaml'), devfile('go'))
  t.strictSame((await resolved(join(folder, 'go.yaml'))).devfile.projects, undefined, 'any other file stands alone')
})

t.test('a devfile is read as it was typed', async (t) => {
  const values = ['1.10', '010', 'true', 'no', '0x1F', '1e3', '12345678901234567890']
  const env = values.map((value, index) => `        - {name: V${index}, value: ${value}}\n`).join('')
  const more = `      args: [sleep, 1_000]\n      mountSources: 'true'\n      endpoints: [{name: web, targetPort: '80'}]\n      env:\n${env}  - name: cache\n    volume:\nvariables: {secure: 3.10, none: }\n`
  const text = `\uFEFF${devfile('&image x', more)}`.replaceAll('\n', '\r\n')
  const { components, variables } = (await resolved(projectFolder(t, { 'devfile.yaml': text }))).devfile
  t.strictSame(
    components[0].container.env.map(({ value }: any) => value),
    values,
  )
  t.strictSame([components[0].container.args, components[1].volume], [['sleep', '1_000'], {}])
  t.hasStrict(components[0].container, { mountSources: true, endpoints: [{ targetPort: 80 }] })
  t.strictSame(variables, { secure: '3.10', none: '' })
})

t.test('a mistake has its file, line and path', async (t) => {
  const faults: [string, RegExp][] = [
    [
      devfile('x', '      endpoints:\n        - name: Web\n          targetPort: 80\n'),
      /:7:11: components\[0\].container.endpoints\[0\].name: expected a name/,
    ],
    [
      devfile('x', `projects:\n  - git: {remotes: {a: b}}\n    name: ${'p'.repeat(64)}\n`),
      /:8:5: projects\[0\].name: expected a name of at most 63/,
    ],
    [devfile('x', '      memoryLimt: 1Gi\n'), /:6:7: .*memoryLimt: unknown field/],
    [devfile('x', 'events:\n  postStart:\n    - seed\n'), /:8:7: events.postStart\[0\]: there is no command "seed"/],
    ['schemaVersion: 2.2.2\ncomponents: tools\n', /:2:1: components: expected array/],
    ['apiVersion: 1.0.0\n', /:1:1: apiVersion: this is a version 1 devfile/],
    ['- a\n', /is neither a devfile/],
    ['', /devfile.yaml: is empty/],
  ]
  for (const [text, message] of faults) await t.rejects(resolved(projectFolder(t, { 'devfile.yaml': text })), message)
  await t.rejects(resolved('no/such/folder'), /neither a file, a folder, nor/)
})

t.test('starter projects', async (t) => {
  const starters = (...names: string[]) =>
    `starterProjects:\n${names.map((name) => `  - {name: ${name}, zip: {location: x}}\n`).join('')}`
  const folder = projectFolder(t, {
    'one.yaml': devfile('x', starters('a')),
    'two.yaml': devfile('x', starters('a', 'b')),
  })
  const chosen = async (file: string, starter?: string) =>
    Object.values((await resolved(join(folder, file), { starter })).devfile.attributes ?? {})
  t.same([await chosen('one.yaml'), await chosen('two.yaml'), await chosen('two.yaml', 'b')], [['a'], [], ['b']])
  await t.rejects(chosen('two.yaml', 'c'), /no starter project "c"; it has a, b/)
})

t.test('parents', async (t) => {
  const base = `schemaVersion: 2.2.0
metadata: {name: base}
variables: {tag: '1', kept: k}
components:
  - name: tools
    attributes: {a: {deep: 1}, b: 2}
    container:
      image: base
      args: [one, two]
      env: [{name: A, value: a}, {name: B, value: b}]
  - {name: cache, kubernetes: {uri: x.yaml}}
commands: [{id: build, exec: {component: tools, commandLine: make}}]
events: {postStart: [build]}
`
  const child = (reference: string) => `schemaVersion: 2.2.2
parent:
  ${reference}
  variables: {tag: '2'}
  components:
    - name: tools
      attributes: {a: {other: 1}}
      container: {args: [three], env: [{name: B, value: changed}, {name: C, value: c}]}
    - {name: cache, volume: {size: 1Gi}}
commands: [{id: seed, exec: {component: tools, commandLine: seed}}]
events: {postStart: [seed, build]}
`
  const served: Record<string, string> = {
    '/devfiles/go': base,
    '/devfiles/go/1.10': base,
    '/stacks/middle.yaml': 'schemaVersion: 2.2.0\nparent: {uri: ../devfiles/go}\n',
    '/page.yaml': '<!DOCTYPE html><p>Sign in',
    '/bad.yaml': base.replace('image: base', 'image: base\n      memoryLimit: lots'),
  }
  const url = await webServer(t, ({ url = '' }, response) => {
    if (url === '/moved.yaml') response.writeHead(302, { location: '/devfiles/go' }).end()
    else if (url === '/loop.yaml') response.writeHead(302, { location: url }).end()
    else response.writeHead(served[url] ? 200 : 404).end(served[url])
  })
  const flat = (text: string, files = {}) =>
    resolved(projectFolder(t, { 'devfile.yaml': text, 'shared/base.yaml': base, ...files }), { registry: url })
  const env = [
    { name: 'A', value: 'a' },
    { name: 'B', value: 'changed' },
    { name: 'C', value: 'c' },
  ]
  const expected = {
    schemaVersion: '2.2.2',
    variables: { tag: '2', kept: 'k' },
    components: [
      { name: 'tools', attributes: { a: { other: 1 }, b: 2 }, container: { image: 'base', args: ['three'], env } },
      { name: 'cache', volume: { size: '1Gi' } },
    ],
    commands: [
      { id: 'build', exec: { component: 'tools', commandLine: 'make' } },
      { id: 'seed', exec: { component: 'tools', commandLine: 'seed' } },
    ],
    events: { postStart: ['build', 'seed'] },
  }
  const references = [
    'uri: shared/base.yaml',
    'id: go',
    `id: go\n  version: 1.10\n  registryUrl: ${url}/`,
    `uri: ${url}/stacks/middle.yaml`,
    `uri: ${url}/moved.yaml`,
  ]
  for (const reference of references) t.strictSame((await flat(child(reference))).devfile, expected, reference)
  t.equal((await resolved(`${url}/devfiles/go`)).name, 'base', 'a web address can be the source too')

  const local = child('uri: shared/base.yaml')
  const faults: [string, RegExp, object?][] = [
    [child('id: rust'), /devfile.yaml:2:1: parent: .*\/devfiles\/rust was not found/],
    [child(`uri: ${url}/page.yaml`), /the answer is a web page/],
    [child(`uri: ${url}/loop.yaml`), /more than 5 redirects/],
    [child(`uri: ${url}/bad.yaml`), /\/bad.yaml:9:7: components\[0\].container.memoryLimit: expected a quantity/],
    [
      child('uri: a.yaml'),
      /cycle: .*devfile.yaml -> .*a.yaml -> .*devfile.yaml/,
      { 'a.yaml': child('uri: ./devfile.yaml') },
    ],
    [child('kubernetes: {name: x}'), /a DevWorkspaceTemplate cannot be a parent here/],
    [
      local.replace('{size: 1Gi}', '{size: big}'),
      /devfile.yaml:9:30: parent.components\[1\].volume.size: expected a quantity/,
    ],
    [
      local.replace('name: cache', 'name: new'),
      /:9:7: parent.components\[1\]: overrides nothing: the parent has tools, cache/,
    ],
    [local.replace('id: seed', 'id: build'), /:10:13: commands\[0\].id: the parent has this id too/],
    [local.replace('  variables', '  varaibles'), /:4:3: parent.varaibles: unknown field/],
  ]
  for (const [text, message, files] of faults) await t.rejects(flat(text, files), message)
})
