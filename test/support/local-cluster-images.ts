import { execFile, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, realpathSync, statSync } from 'node:fs'
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { dirname, join, normalize } from 'node:path'
import { promisify } from 'node:util'
import { CACHE, type LocalCluster } from './local-cluster.ts'
import { findProgram, ROOT } from './programs.ts'

// The node reaches no registry, so images made of this machine's programs stand in for the upstream ones.
// They prove our Dockerfile's steps and our manifests, not those base images.

/** The image runs Node 24. Without LEASEHOLD_TEST_NODE, the path of such a `node`, the running one stands in. */
const NODE = process.env.LEASEHOLD_TEST_NODE ?? process.execPath

export interface StandIn {
  from?: string
  /** Programs of this machine, by their path in the image. Their shared libraries come along. */
  programs?: Record<string, string>
  /** Files and folders of this machine, by their path in the image. */
  copies?: Record<string, string>
  /** More Dockerfile lines. */
  lines?: string[]
}

async function copyProgram(root: string, target: string, program: string): Promise<void> {
  const real = realpathSync(program)
  const libraries = spawnSync('ldd', [real], { encoding: 'utf8' }).stdout.match(/(?<=\s)\/\S+/g) ?? []
  // At their own paths, where the program looks for them.
  for (const file of [real, ...libraries]) await cp(file, join(root, normalize(file)), { dereference: true })
  if (target === real) return
  await mkdir(dirname(join(root, target)), { recursive: true })
  await symlink(real, join(root, target))
}

/** Builds a stand-in, unless one of the same ingredients is cached, and returns its tag. */
export async function standIn(cluster: LocalCluster, name: string, recipe: StandIn): Promise<string> {
  const { from = 'scratch', programs = {}, copies = {}, lines = [] } = recipe
  const times = Object.values({ ...programs, ...copies }).map((path) => statSync(path).mtimeMs)
  const digest = createHash('sha256').update(JSON.stringify([recipe, times]))
  const tag = `localhost/${name}:${digest.digest('hex').slice(0, 12)}`
  if (await cluster.buildah('images', '-q', tag).catch(() => '')) return tag
  const context = await mkdtemp(join(cluster.dir, 'stand-in-'))
  const root = join(context, 'root')
  await mkdir(root)
  for (const [target, path] of Object.entries(copies)) {
    await cp(path, join(root, target), { recursive: true, verbatimSymlinks: true })
  }
  for (const [target, program] of Object.entries(programs)) await copyProgram(root, target, program)
  await writeFile(join(context, 'Dockerfile'), [`FROM ${from}`, 'COPY root/ /', ...lines].join('\n'))
  await cluster.build(tag, context, ['--layers=false'])
  await rm(context, { recursive: true })
  return tag
}

/** A shell and the usual commands. */
export function busybox(cluster: LocalCluster): Promise<string> {
  return standIn(cluster, 'shell', {
    programs: { '/bin/busybox': findProgram('busybox') as string },
    lines: [
      'RUN ["/bin/busybox", "--install", "-s", "/bin"]',
      'ENV PATH=/usr/local/bin:/usr/bin:/bin',
      'RUN mkdir -p /usr/bin /usr/local/bin /root && mkdir -pm 1777 /tmp && ln -s /bin/env /usr/bin/env',
    ],
  })
}

const npmFolder = () => join(dirname(realpathSync(NODE)), '../lib/node_modules/npm')

async function npm(cwd: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(NODE, [join(npmFolder(), 'bin/npm-cli.js'), ...args], { cwd })).stdout.trim()
}

/** A build on the node has no network, so the packages of our lock file are fetched beforehand, once. */
async function npmCache(cluster: LocalCluster): Promise<string> {
  const cache = join(CACHE, 'npm')
  const lock = createHash('sha256')
    .update(NODE)
    .update(await readFile(join(ROOT, 'package-lock.json')))
  const filled = join(cache, `filled-${lock.digest('hex').slice(0, 12)}`)
  if (!existsSync(filled)) {
    const project = await mkdtemp(join(cluster.dir, 'npm-'))
    for (const file of ['package.json', 'package-lock.json']) await cp(join(ROOT, file), join(project, file))
    await npm(project, 'ci', '--ignore-scripts', '--no-audit', '--no-fund', '--cache', cache)
    await rm(project, { recursive: true })
    await writeFile(filled, '')
  }
  return cache
}

/** Stands in for node:24-slim. Its npm works offline. */
export async function nodeWithNpm(cluster: LocalCluster, from?: string): Promise<string> {
  return standIn(cluster, 'node-npm', {
    from: from ?? (await busybox(cluster)),
    programs: { '/usr/local/bin/node': NODE },
    copies: { '/usr/local/lib/node_modules/npm': npmFolder() },
    lines: [
      'RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm',
      `ENV HOME=/root npm_config_offline=true npm_config_registry=${await npm(ROOT, 'config', 'get', 'registry')}`,
    ],
  })
}

/** The stand-ins for the base images that our Dockerfile names. */
export async function baseImages(cluster: LocalCluster): Promise<Record<string, string>> {
  return {
    'docker.io/library/node:24-slim': await nodeWithNpm(cluster),
    'gcr.io/distroless/nodejs24-debian13:nonroot': await standIn(cluster, 'node', {
      programs: { '/nodejs/bin/node': NODE },
    }),
  }
}

/** Builds our Dockerfile, unchanged, and loads the result as `tag`. Without a target, that is the last stage. */
export async function buildOurImage(
  cluster: LocalCluster,
  tag: string,
  { target, bases }: { target?: string; bases?: Record<string, string> } = {},
): Promise<void> {
  const swaps = Object.entries({ ...(await baseImages(cluster)), ...bases })
  // Named for the checkout, because another one may be building into the same cache.
  const built = `localhost/${target ?? 'last-stage'}:${createHash('sha256').update(ROOT).digest('hex').slice(0, 12)}`
  await cluster.build(built, ROOT, [
    ...swaps.flatMap(([name, image]) => ['--build-context', `${name}=container-image://${image}`]),
    ...['--volume', `${await npmCache(cluster)}:/root/.npm`],
    ...(target ? ['--target', target] : []),
  ])
  await cluster.load(built, tag)
}

/** Loads both images of the bundled overlay, under the names that it uses. */
export async function loadInstallImages(cluster: LocalCluster): Promise<void> {
  const overlay = await cluster.kubectl('kustomize', 'manifests/overlays/bundled')
  const named = (name: string) => overlay.match(new RegExp(`image: (\\S*/${name}:\\S+)`))?.[1] as string
  const programs = { '/usr/bin/metacontroller': findProgram('metacontroller') as string }
  await cluster.load(await standIn(cluster, 'metacontroller', { programs }), named('metacontroller'))
  await buildOurImage(cluster, named('leasehold'))
}
