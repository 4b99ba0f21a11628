import { spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { blocksOf, filesOf } from '../support/manual.ts'
import { freePort, ROOT, run, until } from '../support/programs.ts'

// What a newcomer does, from the last commit and outside the checkout.

const folder = mkdtempSync(join(tmpdir(), 'leasehold-package-'))
t.teardown(() => rmSync(folder, { recursive: true, force: true }))
const [clone, prefix, project] = ['clone', 'prefix', 'project'].map((name) => join(folder, name)) as [
  string,
  string,
  string,
]
// Neither this checkout's programs nor its test loader may be within reach.
const path = (process.env.PATH ?? '').split(delimiter).filter((entry) => !entry.includes('node_modules'))
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(NODE_OPTIONS|_?TAP|npm_(package|lifecycle|config_(local_)?prefix))/.test(name),
)
const env = {
  ...Object.fromEntries(inherited),
  PATH: [join(prefix, 'bin'), ...path].join(delimiter),
  npm_config_prefix: prefix,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  KUBECONFIG: '/dev/null',
}
const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`)
const shell = (cwd: string, line: string) =>
  run('env', ['-i', ...settings, 'bash', '-eo', 'pipefail', '-c', line], { cwd })

async function succeeds(t: any, cwd: string, line: string, output = /^/) {
  const { code, stdout, stderr } = await shell(cwd, line)
  t.match({ code, stdout }, { code: 0, stdout: output }, line, { stderr })
}

/** Starts a server, and pastes the curl line that it prints. */
async function serves(t: any, cwd: string, line: string, output = /"kind": "Namespace"/) {
  const server = spawn('bash', ['-c', line], { cwd, env, detached: true })
  let printed = ''
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (printed += text))
  try {
    const curl = () => /^curl .*?\n\n/ms.exec(printed)?.[0] ?? Promise.reject(new Error(printed))
    await succeeds(t, cwd, await until('a curl line', curl, 600), output)
  } finally {
    if (server.exitCode === null) process.kill(-(server.pid as number), 'SIGKILL')
  }
}

const linesOf = (block = '') => block.split('\n').flatMap((line) => line.replace(/ +#.*/, '') || [])

t.test("the README's commands work in a fresh clone", async (t) => {
  await run('git', ['clone', '--quiet', ROOT, clone])
  const [start = '', test = '', ...others] = linesOf(blocksOf('README.md', 'sh')[0])
  await serves(t, clone, `${start} -- --port ${await freePort()}`)
  for (const line of others) await succeeds(t, clone, line, /kind: /)
  const ci = readFileSync(join(ROOT, '.ci/run'), 'utf8')
  t.ok(ci.includes(`\n${test.replaceAll(' && ', '\n')}\n`), `CI runs ${test}`)
})

t.test('installed from npm pack, it serves and renders', async (t) => {
  const [install = ''] = linesOf(blocksOf('docs/install.md', 'sh')[0])
  await succeeds(t, clone, install.replace('npm ci && ', ''))
  const examples = join(prefix, 'lib/node_modules/leasehold/manifests/examples')
  await succeeds(t, folder, `leasehold render ${examples}/tenant.yaml`, /kind: ResourceQuota/)
  await succeeds(t, folder, `kubectl-leasehold render ${examples}/workspace.yaml`, /kind: Pod/)
  await serves(t, folder, 'leasehold serve --port 0')
})

t.test("installed from a Git URL, it serves and renders, and the SDK's types check", async (t) => {
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{"type": "module"}')
  await succeeds(t, project, `npm install git+${pathToFileURL(clone)}`)
  for (const [name, text] of Object.entries(filesOf('docs/tutorial.md'))) writeFileSync(join(project, name), text)
  await succeeds(t, project, 'node website.test.mjs')
  await succeeds(t, project, 'node_modules/.bin/leasehold render --hook website.mjs docs.yaml', /kind: Deployment/)
  await serves(t, project, 'node_modules/.bin/leasehold serve --port 0 --hook website.mjs', /Deployment/)

  const tsc = `${join(clone, 'node_modules/.bin/tsc')} --noEmit --strict --module nodenext --skipLibCheck hook.ts`
  const [hook = ''] = blocksOf('docs/sdk.md', 'ts')
  writeFileSync(join(project, 'hook.ts'), hook)
  await succeeds(t, project, tsc)
  writeFileSync(join(project, 'hook.ts'), hook.replace('parent.spec.size', 'parent.spec.colour'))
  t.match(await shell(project, tsc), { stdout: /Property 'colour' does not exist/ })
})
