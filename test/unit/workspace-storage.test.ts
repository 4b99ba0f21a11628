import t from 'tap'
import { repositoriesOf, repositoryKey } from '../../hooks/workspace/repositories.ts'
import { running } from '../support/workspace-hook.ts'
import { gitProject, tools } from '../support/workspaces.ts'

interface Shape {
  /** Volumes by mount path. One whose name starts with `tmp` is ephemeral. */
  mounts?: Record<string, string>
  side?: Record<string, string>
  project?: string
  folder?: string
  user?: string
  sourceMapping?: string
}

function specOf({ mounts = {}, side = {}, project = 'app', folder, user, sourceMapping }: Shape) {
  const listed = (given: object) => Object.entries(given).map(([path, name]) => ({ name, path }))
  const names = new Set([...Object.values(mounts), ...Object.values(side)])
  const devfile = {
    attributes: { 'leasehold.dev/workspace-folder': folder, 'leasehold.dev/user': user },
    projects: [gitProject(project, `https://dev:s3cret@git.example.com/team/${project}.git`)],
    components: [
      tools({ volumeMounts: listed(mounts), sourceMapping }),
      { name: 'db', container: { image: 'postgres', volumeMounts: listed(side) } },
      ...[...names].map((name) => ({ name, volume: { ephemeral: name.startsWith('tmp') } })),
    ],
  }
  return JSON.parse(JSON.stringify({ devfile }))
}

function starting(shape: Shape) {
  const it = running(specOf(shape))
  it.change = (next: Shape) => {
    it.workspace.spec = specOf(next)
    const answer = it.sync()
    it.claim = it.observe(answer.claim)
    return answer
  }
  return it
}

const at = (path: string, name = 'v') => ({ mounts: { [path]: name } })

t.test('a change that hides files is refused, until its remedy is followed', async (t) => {
  const cases: [Shape, Shape, string][] = [
    [{}, at('/projects/lib'), 'projects/lib'],
    [{}, at('/projects/app/src'), 'projects/app/src'],
    [{}, at('/projects/app/src', 'tmp'), 'projects/app/src'],
    [{}, at('/home/user/.ssh'), '~/.ssh'],
    [at('/elsewhere'), at('/home/user'), '~'],
    [at('/home/user'), {}, '~'],
    [at('/home/user'), { ...at('/home/user'), user: 'dev' }, '~'],
    [at('/projects/app'), {}, 'projects/app'],
    [at('/projects/app'), at('/elsewhere'), 'projects/app'],
    [at('/projects/app'), { ...at('/projects/app'), sourceMapping: '/src' }, 'projects/app'],
    [{ folder: '/work' }, { folder: '/work', project: 'renamed' }, '/work'],
    [{ folder: '/work' }, { folder: '/work', ...at('/work/src') }, 'projects/app/src'],
    [{}, { folder: '/home/user/app' }, '~/app'],
    [at('/data'), { mounts: { '/data': 'v', '/data/inner': 'w' } }, '/data/inner'],
    [{ mounts: { '/a': 'v', '/b': 'w' } }, { mounts: { '/a': 'w', '/b': 'v' } }, '/a, /b'],
    [{ side: { '/data': 'v' } }, { side: { '/data': 'w' } }, 'db:/data'],
  ]
  for (const [before, after, place] of cases) {
    const it = starting(before)
    const name = JSON.stringify([before, after])
    it.change(after)
    const { reason, message } = it.change(after)
    t.same([reason, /any files in (.*); undo/.exec(message)?.[1]], ['WouldHideFiles', place], name)
    const [, key = '', code] = / workspace app (\S+)=(\w+)$/.exec(message) ?? []
    it.annotate({ metadata: { annotations: { [key]: code } } })
    t.same([it.change(after).reason, it.change(after).reason], ['Running', 'Running'])
    const more = { ...after, mounts: { ...after.mounts, [`/home/${after.user ?? 'user'}/other`]: 'other' } }
    t.equal(it.change(more).reason, 'WouldHideFiles', 'the code allows one change only')
  }
})

t.test('a change that hides nothing is taken', async (t) => {
  const cases: [Shape, Shape][] = [
    [{}, at('/cache')],
    [{}, at('/projects-old')],
    [{}, { project: 'renamed' }],
    [{}, { user: 'dev', sourceMapping: '/src', folder: '/work' }],
    [{ folder: '/home/user/app' }, {}],
    [at('/projects/app/build', 'tmp'), {}],
    [at('/home/user/.m2'), { ...at('/home/dev/.m2'), user: 'dev' }],
    [{ folder: '/work', ...at('/work/node_modules') }, at('/projects/app/node_modules')],
    [{}, { side: { '/data': 'v' } }],
  ]
  for (const pair of cases) t.equal(starting(pair[0]).change(pair[1]).reason, 'Running', JSON.stringify(pair))
})

t.test("the claim names each folder's repository, without credentials", async (t) => {
  const { claim } = starting({}).change({ project: 'lib' })
  t.strictSame(repositoriesOf(claim), { app: 'git.example.com/team/app', lib: 'git.example.com/team/lib' })
  t.notMatch(JSON.stringify(claim), 's3cret')
  t.equal(repositoriesOf(running().claim), undefined)
  for (const url of [
    'https://dev:p@ss@Git.Example.com:8443/team/app/?token=s3cret',
    'ssh://git@git.example.com:22/team/app.git',
    'git@git.example.com:team/app.git',
  ]) {
    t.equal(repositoryKey(url), 'git.example.com/team/app', url)
  }
})
