import { once } from 'node:events'
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import t from 'tap'
import type { Project } from '../../hooks/workspace/layout.ts'
import { gitConfig } from '../../src/agent/git-config.ts'
import { fetchProjects } from '../../src/agent/projects.ts'
import { commit, git, PLAIN_GIT, repository } from '../support/git-repositories.ts'
import { needs } from '../support/programs.ts'

Object.assign(process.env, PLAIN_GIT, { no_proxy: '127.0.0.1', GIT_ALLOW_PROTOCOL: 'file' })
// The agent's log would drown the test's own.
t.capture(process.stderr, 'write')
const folder = t.testdir()
let roots = 0

async function fetched(...projects: Partial<Project>[]) {
  const root = join(folder, `root-${roots++}`)
  const state = `${root}-state`
  for (const path of [root, state]) mkdirSync(path)
  const flag = join(state, 'unfetched')
  const again = () =>
    fetchProjects(
      projects.map((project) => ({ path: 'app', ...project })),
      root,
      state,
      flag,
    )
  return {
    problems: await again(),
    again,
    flag,
    root,
    app: join(root, 'app'),
    read: (file: string) => readFileSync(join(root, file), 'utf8'),
  }
}

t.test('Git projects', needs('git'), async (t) => {
  const origin = repository(join(folder, 'origin'))
  const first = commit(origin, { version: '1', 'web/index.html': 'web', 'docs/a.md': 'docs' })
  git(origin, 'tag', 'v1')
  git(origin, 'checkout', '-b', 'docs')
  commit(origin, { version: 'branch' })
  git(origin, 'checkout', '--detach')
  git(origin, 'update-ref', 'refs/pull/12/head', commit(origin, { version: 'pull' }))
  git(origin, 'checkout', 'main')
  symlinkSync(folder, join(origin, 'outside'))
  commit(origin, { version: '2' })
  const remotes: Project['remotes'] = [['upstream', `file://${origin}`]]

  for (const [revision, version] of [
    [undefined, '2'],
    ['v1', '1'],
    [first, '1'],
    ['docs', 'branch'],
    ['refs/pull/12/head', 'pull'],
  ]) {
    const { problems, read, app } = await fetched({ remotes, revision })
    t.same(
      [problems, read('app/version'), git(app, 'status', '--porcelain')],
      [[], version, ''],
      revision ?? 'the default branch',
    )
  }
  const branch = await fetched({ remotes: [...remotes, ['fork', origin]], revision: 'docs' })
  t.equal(git(branch.app, 'rev-parse', '--abbrev-ref', '@{upstream}'), 'upstream/docs', 'a branch can be pushed')
  t.equal(git(branch.app, 'remote'), 'fork\nupstream')
  t.same(readdirSync((await fetched({ remotes, sparse: ['web'] })).app).sort(), ['.git', 'outside', 'version', 'web'])
  t.same(readdirSync((await fetched({ remotes, subDir: 'web' })).app), ['index.html'])
  t.match((await fetched({ remotes, subDir: 'outside' })).problems, [{ message: 'it has no folder outside' }])
  t.same(
    (await fetched({ remotes: [['origin', repository(join(folder, 'empty'))]] })).problems,
    [],
    'an empty repository',
  )
  const nested = await fetched({ remotes, path: 'app/vendor/lib' }, { remotes })
  t.same([nested.read('app/version'), nested.read('app/vendor/lib/version')], ['2', '2'])

  await t.test('work is never overwritten', async (t) => {
    const { app, again, read } = await fetched({ remotes })
    writeFileSync(join(app, 'version'), 'mine')
    t.same([await again(), read('app/version')], [[], 'mine'])
  })

  await t.test('a failure leaves an empty folder, spares the others, and is tried again', async (t) => {
    const { problems, root, app, again, read } = await fetched({ remotes, revision: 'later' }, { remotes, path: 'lib' })
    t.match(problems, [{ reason: 'CloneFailed', message: 'could not fetch app', output: /later/ }])
    t.same([readdirSync(root).sort(), readdirSync(app)], [['app', 'lib'], []])
    // `version` is a file of the project, as a container's mount of it would have left it.
    for (const mountPoint of ['node_modules', 'web/cache', 'version'])
      mkdirSync(join(app, mountPoint), { recursive: true })
    const { ino } = statSync(app)
    git(origin, 'branch', 'later')
    t.same([await again(), read('app/web/index.html'), statSync(app).ino], [[], 'web', ino])
  })

  await t.test('files in the way of a failed clone are reported at every start', async (t) => {
    const { app, again, read, flag } = await fetched({ remotes, revision: 'soon' }, { remotes, path: 'app/lib' })
    t.same([existsSync(flag), readdirSync(app)], [true, []], 'a project inside it waits too')
    writeFileSync(join(app, 'build.log'), 'mine')
    git(origin, 'branch', 'soon')
    for (const _ of [1, 2]) t.match(await again(), [{ reason: 'CloneFailed', message: /holds other files.*skipped/ }])
    t.equal(read('app/build.log'), 'mine')
    for (const file of [join(app, 'build.log'), flag]) rmSync(file)
    t.same([await again(), read('app/version'), read('app/lib/version'), existsSync(flag)], [[], '2', '2', false])
  })

  await t.test('a clone made by hand ends the reports', async (t) => {
    const { app, again } = await fetched({ remotes, revision: 'never' })
    git(app, 'clone', origin, '.')
    t.same(await again(), [])
  })

  await t.test('a failed submodule is reported until it arrives', async (t) => {
    const outer = repository(join(folder, 'outer'))
    const inner = repository(join(folder, 'inner'), { 'inner.txt': 'inner' })
    git(outer, 'submodule', 'add', inner, 'late')
    git(outer, 'submodule', 'add', origin, 'sound')
    commit(outer, { 'docs/a.md': 'docs' })
    renameSync(inner, `${inner}-away`)
    const { problems, app, again, read, flag } = await fetched({ remotes: [['origin', outer]] })
    for (const reported of [problems, await again()]) t.match(reported, [{ reason: 'SubmoduleFailed', output: /late/ }])
    t.notOk(existsSync(flag), 'commands still run')
    t.same((await fetched({ remotes: [['origin', outer]], subDir: 'docs' })).problems, [], 'unless it is not wanted')
    writeFileSync(join(app, 'sound/version'), 'mine')
    renameSync(`${inner}-away`, inner)
    t.same([await again(), read('app/late/inner.txt'), read('app/sound/version')], [[], 'inner', 'mine'])
  })

  await t.test('an address is never an option', async (t) => {
    const marker = join(folder, 'marker')
    const { problems } = await fetched({ remotes: [['origin', `--upload-pack=touch ${marker}`]] })
    t.same([problems.length, existsSync(marker)], [1, false])
  })

  await t.test('zip archives', needs('curl', 'unzip'), async (t) => {
    git(origin, 'archive', '--prefix=app-1/', '-o', join(folder, 'wrapped.zip'), 'v1')
    git(origin, 'archive', '-o', join(folder, 'flat.zip'), 'v1')
    let busy = true
    const server = createServer(({ url = '' }, response) => {
      const code = busy ? 503 : url === '/absent.zip' ? 404 : 200
      busy = false
      response.writeHead(code).end(code === 200 ? readFileSync(join(folder, url)) : '')
    }).listen(0, '127.0.0.1')
    t.teardown(() => server.close())
    await once(server, 'listening')
    const zip = (name: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}.zip`
    t.equal((await fetched({ zip: zip('wrapped') })).read('app/version'), '1', 'after a passing fault')
    t.equal((await fetched({ zip: zip('flat') })).read('app/version'), '1')
    for (const subDir of ['web', 'app-1/web'])
      t.equal((await fetched({ zip: zip('wrapped'), subDir })).read('app/index.html'), 'web')
    t.match((await fetched({ zip: zip('absent') })).problems, [{ output: /404/ }])
  })
})

t.test('Git LFS', needs('git', 'git-lfs'), async (t) => {
  const origin = repository(join(folder, 'large'))
  git(origin, 'lfs', 'install', '--local')
  commit(origin, { '.gitattributes': '*.bin filter=lfs -text\n', 'a/one.bin': 'one', 'b/two.bin': 'two' })
  const settings = join(folder, 'gitconfig')
  writeFileSync(settings, gitConfig({}, '/dev/null'))
  Object.assign(process.env, { GIT_CONFIG_SYSTEM: settings, GIT_LFS_SKIP_SMUDGE: '1' })
  const remotes: Project['remotes'] = [['upstream', `file://${origin}`]]
  t.equal((await fetched({ remotes, subDir: 'a' })).read('app/one.bin'), 'one')
  const sparse = await fetched({ remotes, sparse: ['a'] })
  t.same([sparse.read('app/a/one.bin'), existsSync(join(sparse.app, 'b'))], ['one', false])

  const store = join(origin, '.git/lfs/objects')
  renameSync(store, `${store}-away`)
  const { problems, app, again, read, flag } = await fetched({ remotes })
  t.match(problems, [{ reason: 'LfsFailed' }])
  t.same([read('app/a/one.bin').startsWith('version https:'), existsSync(flag)], [true, false], 'the code is there')
  writeFileSync(join(app, 'b/two.bin'), 'mine')
  rmSync(store, { recursive: true, force: true })
  renameSync(`${store}-away`, store)
  t.same([await again(), read('app/a/one.bin'), read('app/b/two.bin')], [[], 'one', 'mine'])
})
