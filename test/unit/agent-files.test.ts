import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { rootCertificates } from 'node:tls'
import { parse } from 'jsonc-parser'
import t from 'tap'
import { writeSettings, writeTasks } from '../../src/agent/editor-files.ts'
import { gitConfig } from '../../src/agent/git-config.ts'
import { javaOptions, javaTrustStore } from '../../src/agent/java.ts'
import { lastLines } from '../../src/agent/program.ts'
import { reportText } from '../../src/agent/report.ts'
import { PLAIN_GIT } from '../support/git-repositories.ts'
import { needs, run } from '../support/programs.ts'

const command = (id: string) => ({ id, container: 'tools', script: '' })

t.test("tasks and settings leave the user's own alone", async (t) => {
  const folder = t.testdir({
    User: { 'tasks.json': '\uFEFF{\r\n  // mine\r\n  "version": "2.0.0",\r\n  "tasks": [{"label": "own"},],\r\n}' },
    Machine: { 'settings.json': '{"own": 1, "shared": 1} // mine' },
  })
  const read = (file: string) => readFileSync(join(folder, file), 'utf8')
  const labels = () => parse(read('User/tasks.json')).tasks.map(({ label }: any) => label)
  writeTasks(folder, [command('a'), command('b')])
  writeTasks(folder, [command('b'), command('c')])
  t.same(labels(), ['own', 'devfile: b', 'devfile: c'])
  writeTasks(folder, [])
  t.same(labels(), ['own'])
  writeSettings(folder, { shared: 2, 'files.eol': '\n' })
  t.same(parse(read('Machine/settings.json')), { own: 1, shared: 2, 'files.eol': '\n' })
  for (const file of ['User/tasks.json', 'Machine/settings.json']) t.match(read(file), '// mine')

  writeFileSync(join(folder, 'User/tasks.json'), '{"tasks": [')
  t.throws(() => writeTasks(folder, [command('a')]), /left alone/)
  t.equal(read('User/tasks.json'), '{"tasks": [')
})

t.test('Git reads the profile', needs('git'), async (t) => {
  const folder = t.testdir()
  const [config, credentials] = [join(folder, 'gitconfig'), join(folder, 'credentials')]
  writeFileSync(config, gitConfig({ name: 'A "B" \\ #;\n[core]' }, credentials))
  const git = (args: string[], input?: string) =>
    run('git', args, { input, cwd: '/', env: { ...PLAIN_GIT, GIT_CONFIG_SYSTEM: config, GIT_ASKPASS: '' } })
  t.equal((await git(['config', 'user.name'])).stdout, 'A "B" \\ #; [core]\n')
  for (const token of ['old', 'rotated']) {
    writeFileSync(credentials, `https://dev:${token}@git.example.com\n`)
    t.match((await git(['credential', 'fill'], 'url=https://git.example.com/app\n')).stdout, `password=${token}`)
  }
  t.not((await git(['credential', 'fill'], 'url=https://other.example.com/app\n')).code, 0, 'another host gets nothing')
})

t.test('a report is short, valid and free of passwords', async (t) => {
  t.equal(lastLines("\u001b[31mfatal:\u001b[0m 'https://dev:secret@host/x'\r\n\n"), "fatal: 'https://***@host/x'")
  const output = lastLines(`${'é'.repeat(99)}\n`.repeat(999).concat('the end'))
  const text = reportText(Array.from({ length: 3 }, () => ({ reason: 'CloneFailed', message: 'failed', output })))
  t.ok(Buffer.byteLength(text) <= 1200)
  t.same(
    JSON.parse(text).problems.map((problem: any) => problem.output.slice(-7)),
    ['the end', 'the end', 'the end'],
  )
})

t.test('Java gets the proxy', async (t) => {
  t.equal(javaOptions({}, undefined), '')
  t.match(
    javaOptions({ https_proxy: 'proxy.example.com:3128', no_proxy: 'localhost, .svc' }, undefined),
    '-Dhttps.proxyHost=proxy.example.com -Dhttps.proxyPort=3128 -Dhttp.nonProxyHosts=localhost|*.svc',
  )
})

t.test('Java reads our trust store', needs('keytool'), async (t) => {
  const store = join(t.testdir(), 'trust.jks')
  writeFileSync(store, javaTrustStore(rootCertificates.slice(0, 3).join('\n')))
  const listing = execFileSync('keytool', ['-list', '-keystore', store, '-storepass', 'changeit'], {
    encoding: 'utf8',
    stdio: 'pipe',
  })
  t.equal(listing.match(/trustedCertEntry/g)?.length, 3)
})
