import { hash } from 'node:crypto'
import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Test } from 'tap'
import { repository } from '../support/git-repositories.ts'
import { BARE_IMAGE, STOCK_IMAGE } from '../support/workspace-images.ts'
import type { Rig } from '../support/workspace-rig.ts'
import { gitProject, tools } from '../support/workspaces.ts'

const COMPOSE = `services:
  app: {image: "${BARE_IMAGE}", command: sleep 9999, volumes: ["./tool.conf:/home/user/.config/tool.conf"]}
  db:
    image: ${BARE_IMAGE}
    command: sh -c "cp /seed/init.sql /tmp/at-start; exec httpd -f -p 8080 -h /"
    volumes: ["./init.sql:/seed/init.sql:ro", ".:/app", /app/modules]
`

async function composeBinds(t: Test, rig: Rig) {
  const origin = repository(join(rig.gitFolder, 'team/composed.git'), {
    '.devcontainer.json': JSON.stringify({ dockerComposeFile: 'compose.yml', service: 'app' }),
    'compose.yml': COMPOSE,
    'init.sql': 'seed',
    'tool.conf': 'setting',
  })
  const { stdout } = await rig.leasehold([
    'up',
    rig.url('team/composed.git'),
    '--editor=ssh',
    '--dry-run',
    '-o',
    'json',
  ])
  renameSync(origin, `${origin}-away`)
  await rig.create('composed', JSON.parse(stdout).spec)
  await rig.reaches('composed', 'CloneFailed')
  renameSync(`${origin}-away`, origin)
  t.match(await rig.leasehold(['restart', 'composed']), { code: 0 }, 'the mounts do not block a second try')
  const seen = (path: string) => rig.cluster.until(path, () => rig.ssh('composed', `wget -qO- http://db:8080/${path}`))
  t.equal(await seen('tmp/at-start'), 'seed', 'the file is there before the service starts')
  await rig.ssh('composed', 'cd $PROJECT_SOURCE && echo edited >page && touch modules/mine ~/.config/mine')
  t.equal(await seen('app/page'), 'edited')
  t.equal(await rig.ssh('composed', 'cat ~/.config/tool.conf'), 'setting')
  const write = ['exec', '-n', rig.namespace, 'composed', '-c', 'db', '--', 'sh', '-c', 'echo >/seed/init.sql']
  await t.rejects(rig.cluster.kubectl(...write), /Read-only/)
}

async function largeFiles(t: Test, rig: Rig) {
  const oid = hash('sha256', 'large')
  writeFileSync(join(rig.gitFolder, oid), 'large')
  repository(join(rig.gitFolder, 'team/models.git'), {
    '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
    'model.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 5\n`,
  })
  for (const [name, image] of Object.entries({ 'own-git': STOCK_IMAGE, 'no-git': BARE_IMAGE })) {
    const projects = [gitProject('models', rig.url('team/models.git'))]
    await rig.create(name, { editor: 'ssh', devfile: { projects, components: [tools({ image })] } })
    await rig.reaches(name)
    const inProject = (line: string) => rig.ssh(name, `cd $PROJECT_SOURCE && ${line}`)
    t.equal(await inProject('touch model.bin && cat model.bin && git status --short'), 'large', name)
    await inProject(`printf ${name} >${name}.bin && git add . && git commit -qm More && git push -q`)
    t.equal(readFileSync(join(rig.gitFolder, hash('sha256', name)), 'utf8'), name, 'a push uploads the content')
  }
}

export async function projectFiles(t: Test, rig: Rig): Promise<void> {
  await t.test("Compose services have the project's files that they bind", (t) => composeBinds(t, rig))
  await t.test('Git LFS works in an image that lacks it', (t) => largeFiles(t, rig))
}
