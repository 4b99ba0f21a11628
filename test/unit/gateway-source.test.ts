import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { gitHost, refuseUnlisted } from '../../src/gateway/source/git-hosts.ts'
import { SourceReader } from '../../src/gateway/source/reader.ts'
import { selfSigned } from '../../src/server/certificates.ts'
import { git, repository } from '../support/git-repositories.ts'
import { CLI, needs } from '../support/programs.ts'
import { classOf, tools } from '../support/workspaces.ts'

t.test('only HTTPS and SSH addresses on listed hosts are read', async (t) => {
  const listed = ['GitHub.com', 'https://git.example.com:443/', 'git.example.com:2222'].map(gitHost)
  const allowed = [
    'https://github.com/team/app/tree/dev/api',
    'github.com/team/app',
    'HTTPS://Git.Example.com:443/app.git#v1',
    'git@github.com:team/app.git',
    'ssh://git@git.example.com:22/team/app.git',
    'ssh://git@git.example.com:2222/team/app.git',
  ]
  for (const source of allowed) t.doesNotThrow(() => refuseUnlisted(source, listed), source)
  t.throws(() => refuseUnlisted('git@github.com:a/b', listed, { https_proxy: 'proxy.example.com' }), /Give the HTTPS/)
  const refused = {
    'not among': [
      'https://github.com.example.net/a/b',
      'https://github.com:8443/a/b',
      'git@example.net:a/b',
      'ssh://github.com:2222/a',
    ],
    'Leave credentials out': ['https://github.com@example.net/a/b', 'https://dev:token@github.com/a/b'],
    'Expected the HTTPS': [
      '/srv/app',
      '.',
      'file:///srv/app',
      'http://github.com/a/b',
      'git://github.com/a/b',
      'ext::true',
      'github.com/a/../../..',
      'ssh://-o@github.com/a',
    ],
  }
  for (const [message, sources] of Object.entries(refused)) {
    for (const source of sources) t.throws(() => refuseUnlisted(source, listed), new RegExp(message), source)
  }
  for (const host of ['*.example.com', 'github.com/team', 'http://github.com'])
    t.throws(() => gitHost(host), /--git-hosts/)
})

t.test('no redirect and no parent leads to an unlisted host', { ...needs('git'), timeout: 300_000 }, async (t) => {
  const tls = await selfSigned()
  const folder = t.testdir({ 'default.pem': tls.cert })
  const serve = async () => {
    const server = createServer(tls, ({ url = '' }, response) => {
      const [, host, rest] = /^\/moved\/([^/]+)(.*)/.exec(url) ?? []
      if (host) return response.writeHead(302, { Location: `https://${host}${rest}` }).end()
      try {
        return response.end(readFileSync(join(folder, url.replace(/\?.*/, '').replace('.git/', '/.git/'))))
      } catch {
        return response.writeHead(404).end()
      }
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    t.teardown(() => server.close())
    const facts = { host: `127.0.0.1:${(server.address() as any).port}`, connections: 0 }
    server.on('connection', () => facts.connections++)
    return facts
  }
  const [listed, unlisted] = [await serve(), await serve()]
  const publish = (name: string, devfile: object) => {
    git(
      repository(join(folder, name), { 'devfile.yaml': JSON.stringify({ schemaVersion: '2.3.0', ...devfile }) }),
      'update-server-info',
    )
    return `https://${listed.host}/${name}.git`
  }
  const reader = new SourceReader({
    flags: { gitHosts: [listed.host], trustDir: folder } as any,
    program: CLI,
    now: Date.now,
  })
  const trust = { image: 'authorities', path: '/' }
  const read = (url: string, more = {}, name = 'default') =>
    reader.read('dev', { url, ...more }, classOf(name, { trust }), {})
  const withParent = (name: string, uri: string) => read(publish(name, { parent: { uri } }))
  const base = publish('base', { components: [tools()] })
  const found = { devfile: { components: [{ name: 'tools' }] } }

  t.match(await read(`https://${listed.host}/moved/${listed.host}/base.git`), found)
  t.match(await withParent('near', `https://${listed.host}/base/devfile.yaml`), found)
  await t.rejects(read(`https://${listed.host}/moved/${unlisted.host}/base.git`), /not among/)
  await t.rejects(withParent('far', `https://${listed.host}/moved/${unlisted.host}/base/devfile.yaml`), /not among/)
  await t.rejects(withParent('plain', `http://${unlisted.host}/base/devfile.yaml`), /not HTTPS/)
  await t.rejects(withParent('disk', join(folder, 'base/devfile.yaml')), /was not found/)
  await t.rejects(read(base, { config: join(folder, 'base/devfile.yaml') }), /a path in the repository/)
  await t.rejects(read(base, {}, 'another'), /give the gateway this class's CA/)
  t.equal(unlisted.connections, 0)
})
