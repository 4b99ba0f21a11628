import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { git, PLAIN_GIT, repository } from '../support/git-repositories.ts'
import { CLI, run } from '../support/programs.ts'
import { gitServer, projectFolder } from '../support/projects.ts'

// What the workspace commands cost on the user's machine, on small and large inputs. No cluster takes part.

const ROUNDS = 7
const cleanups: (() => unknown)[] = []
const t = { teardown: (step: () => unknown) => void cleanups.push(step) }
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index))

function devfile(containers: number): string {
  const component = (index: number) =>
    `  - name: c${index}\n    container:\n      image: node:24\n      env:\n${times(20, (n) => `        - {name: V${n}, value: ${n}}\n`).join('')}`
  return `schemaVersion: 2.2.2\ncomponents:\n${times(containers, component).join('')}`
}

function compose(services: number): string {
  return projectFolder(t, {
    '.devcontainer.json': { dockerComposeFile: 'compose.yml', service: 's0' },
    'compose.yml': `services:\n${times(services, (n) => `  s${n}: {image: redis, volumes: ['v${n}:/data'], ports: [${7000 + n}]}\n`).join('')}`,
  })
}

const root = dirname(projectFolder(t))
const server = await gitServer(t, root)

function project(files: number): { folder: string; url: string } {
  const folder = repository(join(root, `files-${files}`))
  for (let index = 0; index < files; index++) {
    mkdirSync(join(folder, `d${index % 100}`), { recursive: true })
    writeFileSync(join(folder, `d${index % 100}/f${index}`), `${index}\n`.repeat(200))
  }
  writeFileSync(join(folder, 'devfile.yaml'), devfile(1))
  git(folder, 'add', '.')
  git(folder, '-c', 'gc.auto=0', 'commit', '-qm', 'Add files')
  git(folder, 'gc', '-q')
  git(folder, 'remote', 'add', 'origin', `${server.url}/files-${files}`)
  return { folder, url: `${server.url}/files-${files}` }
}

const up = (source: string) => [CLI, 'up', source, '--dry-run']
const file = (containers: number) => join(projectFolder(t, { 'a.yaml': devfile(containers) }), 'a.yaml')
const [small, large] = [project(10), project(10_000)]
const cases: Record<string, string[]> = {
  'node -e 0': ['-e', '0'],
  'up --help': [CLI, 'up', '--help'],
  'up, a devfile of 1 container': up(file(1)),
  'up, a devfile of 50 containers': up(file(50)),
  'up, Compose with 1 service': up(compose(1)),
  'up, Compose with 50 services': up(compose(50)),
  'up, a checkout of 10 files': up(small.folder),
  'up, a checkout of 10,000 files': up(large.folder),
  'up, a remote of 10 files': up(small.url),
  'up, a remote of 10,000 files': up(large.url),
}

try {
  const taken = new Map(Object.keys(cases).map((name) => [name, [] as number[]]))
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, args] of Object.entries(cases)) {
      const began = performance.now()
      const { code, stderr } = await run(process.execPath, args, { env: PLAIN_GIT })
      if (code !== 0) throw new Error(`${name}: ${stderr}`)
      taken.get(name)?.push(performance.now() - began)
    }
  }
  console.log(`Median of ${ROUNDS} runs; up stops before the cluster (--dry-run).`)
  for (const [name, all] of taken) {
    console.log(
      `${name.padEnd(34)}${all
        .sort((a, b) => a - b)
        [ROUNDS >> 1]?.toFixed(0)
        .padStart(6)} ms`,
    )
  }
} finally {
  for (const cleanup of cleanups) cleanup()
}
