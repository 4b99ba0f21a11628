import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { checkedWorkspace } from '../../src/client/workspaces/check.ts'
import { render } from '../../src/sdk/index.ts'
import { PLAIN_GIT, pushed, repository } from '../support/git-repositories.ts'
import { projectFolder, resolved } from '../support/projects.ts'

Object.assign(process.env, PLAIN_GIT)

const DATA = '/var/lib/postgresql/data'
const APP = `
  app:
    build: {context: ., dockerfile: Dockerfile}
    volumes: ['../..:/workspaces:cached']
    command: sleep infinity
    env_file: [.env]
    network_mode: service:db`

function project(t: any, services: string, files = {}): string {
  const folder = projectFolder(t, {
    '.devcontainer/devcontainer.json': {
      dockerComposeFile: 'docker-compose.yml',
      service: 'app',
      workspaceFolder: '/workspaces/app',
    },
    '.devcontainer/docker-compose.yml': `version: '3.8'\nservices:${APP}\n  ${services}\nvolumes:\n  data:\n`,
    '.devcontainer/.env': 'PASSWORD=dev-only\n',
    ...files,
  })
  return pushed(repository(folder, { 'README.md': '' }))
}

/** Each container of the rendered pod: its variables, and the folder of the claim at each path. */
async function rendered(folder: string) {
  const { devfile, warnings } = await resolved(folder, { images: ['built:1'] })
  const workspace = checkedWorkspace({ name: 'app', namespace: 'dev' }, devfile)
  const { children } = render(workspaceHook, workspace, { now: new Date() }) as any
  const { spec } = children.find(({ kind }: any) => kind === 'Pod')
  const claim = spec.volumes.find((volume: any) => volume.persistentVolumeClaim).name
  const containers = spec.containers.map(({ name, image, env, volumeMounts = [] }: any) => {
    const kept = volumeMounts.filter((mount: any) => mount.name === claim)
    const variables = Object.fromEntries(env.map((each: any) => [each.name, each.value]))
    return [name, { image, env: variables, kept: Object.fromEntries(kept.map((m: any) => [m.mountPath, m.subPath])) }]
  })
  return { ...Object.fromEntries(containers), spec, warnings }
}

const DATABASES: [fields: string, kept: string[], pgdata?: string][] = [
  [`image: postgres:latest, volumes: ['data:${DATA}']`, [DATA], `${DATA}/pgdata`],
  [`image: postgres:16, volumes: ['./pgdata:${DATA}/']`, [DATA], `${DATA}/pgdata`],
  [`image: postgres:16, volumes: ['/srv/pg:${DATA}']`, [DATA], `${DATA}/pgdata`],
  ['image: localhost:5000/postgis/postgis:17-3.5', [DATA], `${DATA}/pgdata`],
  [`image: team/db, volumes: ['data:${DATA}']`, [DATA], `${DATA}/pgdata`],
  ["image: postgres:18, volumes: ['data:/var/lib/postgresql']", ['/var/lib/postgresql'], '/var/lib/postgresql/pgdata'],
  [`image: postgres, environment: [PGDATA=${DATA}/mine]`, [DATA], `${DATA}/mine`],
  ['image: postgres, environment: [PGDATA=/pg]', ['/pg'], '/pg/pgdata'],
  [`image: postgres, tmpfs: ${DATA}`, [], `${DATA}/pgdata`],
  ['image: bitnami/postgresql', ['/bitnami/postgresql']],
  ["image: mariadb:10.4, volumes: ['data:/var/lib/mysql']", ['/var/lib/mysql']],
  ['image: mongo:8', ['/data/configdb', '/data/db']],
  [`image: mcr.microsoft.com/mssql/server:2022-latest@sha256:${'0'.repeat(64)}`, ['/var/opt/mssql']],
  ['image: mongo-express', []],
]

t.test('an app that is built, beside a database that keeps its data', async (t) => {
  for (const [fields, kept, pgdata] of DATABASES) {
    const folder = project(t, `db: {${fields}, restart: unless-stopped, env_file: .env}`)
    const { app, db, spec, warnings } = await rendered(folder)
    t.strictSame([Object.keys(db.kept), db.env.PGDATA, warnings], [kept, pgdata, []], fields)
    t.strictSame(
      [app.image, app.env.PASSWORD, db.env.PASSWORD, spec.hostAliases[0].hostnames],
      ['built:1', 'dev-only', 'dev-only', ['app', 'db']],
    )
  }
  await t.rejects(
    resolved(project(t, 'db: {image: mongo}')),
    /services.app.build: needs an image build from Dockerfile/,
  )
})

t.test("a bound folder is the project's if it holds its files, and otherwise kept", async (t) => {
  const binds = [
    './new',
    '../ignored',
    './held',
    '../../beside',
    './seed',
    './init.sql',
    './absent.conf',
    '/srv',
    './key.pem',
  ]
  const volumes = binds.map((source) => `'${source}:/x/${source.replace(/^[./]+/, '')}'`)
  const services = `db: {image: x, volumes: [${volumes}]}\n  worker: {image: x, volumes: ['./new:/shared', '..:/app:ro,z', {type: bind, source: ../.., target: /all, read_only: true}]}`
  const folder = project(t, services, {
    '.gitignore': 'ignored\nkey.pem',
    '.devcontainer/key.pem': 'private',
    'ignored/table': '',
    '.devcontainer/held/.gitkeep': '',
    '.devcontainer/seed/1.sql': '',
    '.devcontainer/init.sql': '',
  })
  const before = await rendered(folder)
  const { '/x/seed': seed, '/x/init.sql': init, ...empty } = before.db.kept
  t.same([seed, init], ['projects/app/.devcontainer/seed', 'projects/app/.devcontainer/init.sql'])
  t.same(Object.keys(empty), ['/x/beside', '/x/held', '/x/ignored', '/x/new'])
  t.equal(new Set(Object.values(empty)).size, 4)
  t.same(before.worker.kept, { '/all': 'projects', '/app': 'projects/app', '/shared': before.db.kept['/x/new'] })
  const readOnly = before.spec.containers.flatMap(({ volumeMounts }: any) =>
    volumeMounts.filter((m: any) => m.readOnly),
  )
  t.same(
    readOnly.map(({ mountPath }: any) => mountPath),
    ['/all', '/app'],
  )
  t.match(before.warnings, {
    length: 3,
    0: /nothing is mounted at \/x\/absent.conf/,
    1: /at \/x\/srv: a pod cannot bind/,
    2: /at \/x\/key.pem: .devcontainer\/key.pem is not in the project's Git/,
  })
  for (const name of ['new', 'held']) {
    mkdirSync(join(folder, '.devcontainer', name), { recursive: true })
    writeFileSync(join(folder, '.devcontainer', name, 'table'), '')
  }
  t.same((await rendered(folder)).db.kept, before.db.kept, 'whatever Docker has written there on this machine')
})
