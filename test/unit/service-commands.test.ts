import { exec, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import t from 'tap'
import { parseDocuments } from '../../src/files/index.ts'
import { Caller } from '../support/hook-server.ts'
import { CLI, leasehold, needs, until } from '../support/programs.ts'

async function serve(t: any, args: string[], awaited: RegExp) {
  const child = spawn(process.execPath, [CLI, 'serve', '--port', '0', ...args])
  t.teardown(() => child.kill('SIGKILL'))
  let output = ''
  child.stdout.on('data', (chunk) => {
    output += chunk
  })
  const [found] = (await until('its output', () => output.match(awaited))) as string[]
  return { child, found: found as string, output: () => output }
}

const HEAD = 'apiVersion: leasehold.dev/v1alpha1\nkind: Workspace\nmetadata: {name: api}\n'
const workspace = (className: string) => `${HEAD}spec:\n  class: ${className}\n  devfile: {schemaVersion: 2.2.2}\n`
const CLASS = `${HEAD.replace('Workspace', 'WorkspaceClass').replace('api}', 'big}')}spec: {storage: {size: 77Gi}}\n`

t.test('render reads a folder, uses its classes and notes what it skips', async (t) => {
  const other = { 'class.yml': CLASS, 'map.yaml': 'apiVersion: v1\nkind: ConfigMap\n', 'settings.json': '{"a": 1}' }
  const dir = t.testdir({ 'api.yaml': workspace('big'), other })
  const { code, stdout, stderr } = await leasehold(['render', '.', 'api.yaml', '-o', 'json'], { cwd: dir })
  t.equal(code, 0, stderr)
  const list = JSON.parse(stdout)
  t.equal(list.kind, 'List')
  t.equal(list.items.find((item: any) => item.kind === 'PersistentVolumeClaim').spec.resources.requests.storage, '77Gi')
  t.match(stderr, 'other/map.yaml:1: skipped: ConfigMap of v1')
  t.match(stderr, 'other/settings.json:1: skipped: not a Kubernetes object')
  const piped = (await leasehold(['render', '-'], { input: `${CLASS}---\n${workspace('big')}` })).stdout
  const specs = (items: any[]) => items.map((item) => item.spec)
  t.same(specs(parseDocuments(piped, 'out.yaml').map(({ value }) => value)), specs(list.items), 'stdin, as YAML')
})

t.test('render fails with file, line and cause, and prints no part of a result', async (t) => {
  const dir = t.testdir({
    'good.yaml': workspace('default').replace('api}', 'good}'),
    'stalled.yaml': workspace('big'),
  })
  const cases: [string[], string, RegExp][] = [
    [['.'], '', /^stalled.yaml:5:3: Workspace api: spec.class: WorkspaceClass "big" does not exist/],
    [['good.yaml', '-'], 'a: 1\na: 2', /^<stdin>:2:1: duplicate key/],
    [['absent.yaml'], '', /^absent.yaml: no such file or directory\n$/],
    [['-'], CLASS, /nothing to render/],
  ]
  for (const [args, input, stderr] of cases) {
    const result = await leasehold(['render', ...args], { cwd: dir, input })
    t.match(result, { code: 1, stderr })
    t.equal(result.stdout, '')
  }
})

t.test('render takes a devfile or a devcontainer.json', async (t) => {
  const dir = t.testdir({
    'devfile.yaml': 'schemaVersion: 2.2.2\ncomponents:\n  - name: tools\n    container: {image: example.com/a}\n',
    '.devcontainer': { 'devcontainer.json': '// built\n{"build": {"dockerfile": "Dockerfile"},}' },
    'class.yaml': CLASS.replace('big', 'default'),
  })
  const render = (...args: string[]) => leasehold(['render', ...args], { cwd: dir })
  const { stdout } = await render('devfile.yaml', 'class.yaml')
  t.match(stdout, 'image: example.com/a')
  t.match(stdout, 'storage: 77Gi')
  const config = '.devcontainer/devcontainer.json'
  t.match(await render(config), { code: 1, stderr: /devcontainer.json:2:.*--image/s })
  t.match(await render(config, '--image', 'example.com/b'), { code: 0, stdout: /image: example.com\/b/ })
  t.match(await render('.'), { code: 1, stderr: /devfile.yaml:1: skipped/ })
})

t.test('serve prints a curl line that works from any folder', needs('curl'), async (t) => {
  const { found } = await serve(t, [], /^curl .*(?=\n)/m)
  const { stdout } = await promisify(exec)(`${found} --fail --noproxy '*'`, { cwd: t.testdir() })
  t.ok(JSON.parse(stdout).items.length > 0)
})

t.test('serve uses what certificate wrote, logs only JSON, and drains on SIGTERM', async (t) => {
  const dir = t.testdir()
  const [cert, key] = [join(dir, 'tls.crt'), join(dir, 'tls.key')]
  const files = ['--tls-cert', cert, '--tls-key', key]
  t.equal((await leasehold(['certificate', ...files])).code, 0)
  t.equal(statSync(key).mode & 0o777, 0o600)
  const ca = readFileSync(cert, 'utf8')
  t.match(await leasehold(['certificate', ...files], { cwd: dir }), { code: 1, stderr: /exists; --force/ })

  const { child, found, output } = await serve(t, files, /https:[^"]+(?=")/)
  const { text } = await new Caller(found, { ca }).get('/metrics')
  for (const name of ['heap_size_used_bytes', 'gc_duration_seconds', 'eventloop_lag_p99_seconds']) {
    t.match(text, `# TYPE nodejs_${name}`)
  }
  child.kill('SIGTERM')
  t.same(await once(child, 'close'), [0, null], 'though a session was open')
  const lines = output().trim().split('\n')
  t.same(
    lines.map((line) => JSON.parse(line).msg),
    ['listening', 'draining'],
  )
})
