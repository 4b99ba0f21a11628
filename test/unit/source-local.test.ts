import { appendFileSync, existsSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { commit, git, PLAIN_GIT, repository } from '../support/git-repositories.ts'
import { leasehold, run } from '../support/programs.ts'
import { projectFolder, resolved } from '../support/projects.ts'

Object.assign(process.env, PLAIN_GIT)

const CONFIG = '.devcontainer/devcontainer.json'
const COMPOSE = '.devcontainer/compose.yml'
const composed = (...more: string[]) => ({ dockerComposeFile: ['compose.yml', ...more], service: 'app' })
const child = (uri: string) => `schemaVersion: 2.2.0\nparent: {uri: ${uri}}\n`
const SECRET_DEVFILE =
  'schemaVersion: 2.2.0\ncomponents: [{name: a, container: {image: x, env: [{name: A, value: s3cret}]}}]'
const SECRETS = {
  '.gitignore': '.env\nlocal.*',
  '.env': 'A=s3cret',
  'local.yml': 'services: {app: {image: x, environment: [A=s3cret]}}',
  'local.yaml': SECRET_DEVFILE,
  '../outside.yaml': SECRET_DEVFILE,
}
const app = (fields = '') => `services: {app: {image: x, ${fields}}}`

const ROUTES: Record<string, [files: object, link?: [path: string, target: string]]> = {
  'a link to an env file': [
    { [CONFIG]: composed(), [COMPOSE]: app('environment: [A]') },
    ['.devcontainer/.env', '../.env'],
  ],
  'a link to a folder': [{ [CONFIG]: composed(), [COMPOSE]: app('env_file: up/.env') }, ['.devcontainer/up', '..']],
  env_file: [{ [CONFIG]: composed(), [COMPOSE]: app('env_file: ../.env') }],
  '--env-file': [{ [CONFIG]: { image: 'x', runArgs: ['--env-file', '.env'] } }],
  'a Compose override': [{ [CONFIG]: composed('../local.yml'), [COMPOSE]: app() }],
  'a link to a Compose file': [{ [CONFIG]: composed() }, [COMPOSE, '../local.yml']],
  include: [{ [CONFIG]: composed(), [COMPOSE]: 'include: [../local.yml]' }],
  extends: [{ [CONFIG]: composed(), [COMPOSE]: app('extends: {file: ../local.yml, service: app}') }],
  'a parent': [{ 'devfile.yaml': child('local.yaml') }],
  'a parent outside the project': [{ 'devfile.yaml': child('../outside.yaml') }],
  'a link as the devfile': [{}, ['devfile.yaml', 'local.yaml']],
}

for (const kind of ['a checkout', 'a plain folder']) {
  t.test(`the secrets of ${kind} are stored only with --read-untracked`, async (t) => {
    for (const [route, [files, link]] of Object.entries(ROUTES)) {
      const folder = projectFolder(t, { ...SECRETS, ...files })
      if (link) symlinkSync(link[1], join(folder, link[0]))
      if (kind === 'a checkout') repository(folder, { 'README.md': '' })
      const outcome = await resolved(folder, { images: ['x'] }).then(JSON.stringify, (error) => error.message)
      t.match(outcome, /^(?!.*s3cret).*--read-untracked/s, route)
      t.match(JSON.stringify((await resolved(folder, { readUntracked: true })).devfile), 's3cret', `${route}, asked`)
    }
  })
}

t.test('a link to a file that is in Git is followed', async (t) => {
  const folder = projectFolder(t, { [CONFIG]: composed(), [COMPOSE]: app('environment: [A]'), 'shared.env': 'A=1' })
  symlinkSync('../shared.env', join(folder, '.devcontainer/.env'))
  const { devfile } = await resolved(repository(folder, { 'README.md': '' }))
  t.same(devfile.components[0].container.env, [{ name: 'A', value: '1' }])
})

t.test('what is no address is not repeated with its token', async (t) => {
  await t.rejects(resolved('s3cret@git.example.com/team/app.git'), /^\.\.\.@git.example.com\/team\/app.git is neither/)
})

t.test("no program that a folder's Git settings name is run", async (t) => {
  const filtering = (name: string, key: string) => (folder: string, program: string) => {
    writeFileSync(join(folder, '.git/info/attributes'), `* filter=${name}`)
    git(folder, 'config', `filter.${name}.${key}`, program)
    git(folder, 'config', `filter.${name}.required`, 'true')
    utimesSync(join(folder, 'a.txt'), 1, 1)
  }
  const setups: Record<string, (folder: string, program: string) => unknown> = {
    'a file monitor': (folder, program) => git(folder, 'config', 'core.fsmonitor', program),
    'a clean filter': filtering('x', 'clean'),
    'a filter process': filtering('x', 'process'),
    'a filter with = in its name': filtering('x=y', 'clean'),
    'a filter in an included file': (folder, program) => {
      filtering('x', 'smudge')(folder, 'cat')
      git(folder, 'config', '--file', '.git/more', 'filter.x.clean', program)
      appendFileSync(join(folder, '.git/config'), '[include]\npath = more\n')
    },
    "a submodule's filter": (folder, program) => {
      const inner = repository(join(folder, 'inner'), { 'a.txt': 'a' })
      commit(folder, { 'b.txt': '' })
      filtering('x', 'clean')(inner, program)
    },
    'the fetch of a partial clone': (folder, program) => {
      git(folder, 'config', 'remote.lazy.url', folder)
      git(folder, 'config', 'remote.lazy.promisor', 'true')
      git(folder, 'config', 'remote.lazy.uploadpack', program)
      rmSync(join(folder, '.git/objects', git(folder, 'rev-parse', 'HEAD^{tree}').replace(/^../, '$&/')))
    },
  }
  for (const [what, setUp] of Object.entries(setups)) {
    const folder = projectFolder(t, { [CONFIG]: composed(), [COMPOSE]: app() })
    const mark = join(folder, '../ran')
    repository(folder, { 'a.txt': 'a' })
    git(folder, 'remote', 'add', 'origin', 'https://git.example.com/team/app.git')
    setUp(folder, `touch '${mark}'; false`)
    t.equal((await resolved(folder)).devfile.projects[0].name, 'app')
    t.notOk(existsSync(mark), what)
    t.ok(await run('git', ['-C', folder, 'status']).then(() => existsSync(mark)), 'though git status runs it')
  }
})

t.test('render and import read such files only when asked, too', async (t) => {
  const spec = { template: { parent: { uri: 'local.yaml' } } }
  const imported = { apiVersion: 'workspace.devfile.io/v1alpha2', kind: 'DevWorkspace', metadata: { name: 'a' }, spec }
  const folder = projectFolder(t, { ...SECRETS, 'devfile.yaml': child('local.yaml'), 'old.json': imported })
  for (const command of [
    ['render', join(folder, 'devfile.yaml')],
    ['import', 'devworkspace', join(folder, 'old.json'), '--owner', 'dev@example.com'],
  ]) {
    t.match(await leasehold(command), { code: 1, stderr: /^(?!.*s3cret).*--read-untracked/s })
    const { stdout } = await leasehold([...command, '--read-untracked'])
    t.match(stdout, command[0] === 'render' ? /s3cret/ : /owner: dev@example.com.*s3cret/s)
  }
})
