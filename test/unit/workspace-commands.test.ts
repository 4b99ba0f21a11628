import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { stringify } from 'yaml'
import { privateKey } from '../../src/client/workspaces/profile.ts'
import { sshEntry, sshSettings } from '../../src/client/workspaces/ssh.ts'
import { leasehold, needs, run } from '../support/programs.ts'
import { projectFolder } from '../support/projects.ts'

const tools = { name: 'tools', container: { image: 'node:24' } }
const object = (kind: string, name: string, spec: object) => ({
  apiVersion: 'workspace.devfile.io/v1alpha2',
  kind,
  metadata: { name, namespace: 'dev-che', uid: 'u', finalizers: ['storage.controller.devfile.io'] },
  spec,
})
const importing = (items: object[], ...flags: string[]) =>
  leasehold(['import', 'devworkspace', '-', '-o', 'json', ...flags], {
    input: stringify({ apiVersion: 'v1', kind: 'List', items }),
  })

t.test('import devworkspace', async (t) => {
  const parent = { kubernetes: { name: 'base' }, components: [{ name: 'tools', container: { memoryLimit: '2Gi' } }] }
  const attributes = { 'controller.devfile.io/devworkspace-config': { name: 'che' } }
  const app = object('DevWorkspace', 'app', {
    started: false,
    routingClass: 'che',
    contributions: [{ name: 'editor', kubernetes: { name: 'che-code' } }],
    template: { attributes, parent, components: [{ name: 'theia', plugin: { id: 'x' } }] },
  })
  const base = object('DevWorkspaceTemplate', 'base', { components: [tools] })
  const { stdout, stderr } = await importing([app, base], '-n', 'payments')
  const devfile = {
    schemaVersion: '2.3.0',
    components: [{ name: 'tools', container: { image: 'node:24', memoryLimit: '2Gi' } }],
  }
  t.strictSame(JSON.parse(stdout).items, [
    {
      apiVersion: 'leasehold.dev/v1alpha1',
      kind: 'Workspace',
      metadata: { name: 'app', namespace: 'payments' },
      spec: { started: false, devfile },
    },
  ])
  t.match(stderr, /components\[0\]: is left out.*"editor" is left out.*Files are not moved/s)

  const overrides = { 'pod-overrides': { spec: { serviceAccountName: 'admin' } } }
  const bad = object('DevWorkspace', 'bad', { template: { attributes: overrides } })
  const refused = await importing([app, bad, object('DevWorkspace', 'good', { template: { components: [tools] } })])
  t.match(refused, {
    code: 1,
    stdout: /^$/,
    stderr: /<stdin>:\d+:\d+: .*not among the objects given\n<stdin>:\d+:\d+: .*serviceAccountName: unknown field/,
  })
  t.match(await importing([base]), { code: 1, stderr: 'found no DevWorkspace' })
})

t.test('bad flags are named before a cluster is asked', async (t) => {
  const cases: [string[], RegExp][] = [
    [['up', '.', '--name', 'My App'], /such as my-app/],
    [['up', '.', '--storage', '50'], /with its unit/],
    [['up', '.', '--dry-run', '--local-env', 'NOT_SET_HERE'], /NOT_SET_HERE is not set/],
    [['stop', '--timeout', 'soon'], /such as 90s or 10m/],
    [
      ['profile', 'set', '--dotfiles', 'https://dev:s3cret@example.com/a.git'],
      /^--dotfiles: expected a Git address without credentials\n$/,
    ],
    [['profile', 'set', '--token-stdin'], /needs --git-host/],
    [['list'], /no current context/],
  ]
  const results = await Promise.all(cases.map(([args]) => leasehold(args)))
  t.match(
    results,
    cases.map(([, stderr]) => ({ code: 1, stderr })),
  )
})

t.test('only a key that a workspace can use is taken', needs('ssh-keygen'), async (t) => {
  const folder = projectFolder(t)
  const key = (name: string, ...flags: string[]) => {
    execFileSync('ssh-keygen', ['-q', '-t', 'ecdsa', '-f', join(folder, name), ...flags])
    return readFileSync(join(folder, name), 'utf8')
  }
  for (const format of ['RFC4716', 'PEM', 'PKCS8']) {
    const plain = key(format, '-m', format, '-N', '')
    t.equal(privateKey(plain.trim().replaceAll('\n', '\r\n'), 'key'), plain, format)
    t.throws(() => privateKey(key(`${format}-locked`, '-m', format, '-N', 'passphrase'), 'key'), /has a passphrase/)
  }
  t.throws(() => privateKey(readFileSync(join(folder, 'PEM.pub'), 'utf8'), 'key.pub'), /key.pub is not a private key/)
})

t.test('the words of the proxy command reach it unchanged through ssh', needs('ssh'), async (t) => {
  const words = ["it's a context", '100%h', '$HOME;"#']
  const log = join(projectFolder(t), 'words')
  const entry = sshEntry('app', sshSettings('dev', ['sh', '-c', 'printf "%s\\n" "$@" >"$0"', log, ...words]))
  await run('ssh', ['-F', join(projectFolder(t, { config: entry }), 'config'), 'app'])
  t.same(readFileSync(log, 'utf8').trimEnd().split('\n'), words)
  t.throws(() => sshSettings('dev\nLocalCommand x', []), /no login name/)
})
