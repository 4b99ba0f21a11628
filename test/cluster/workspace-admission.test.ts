import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { Pod, render } from 'leasehold/sdk'
import t from 'tap'
import { parse, parseAllDocuments } from 'yaml'
import { Tenant } from '../../hooks/tenant/index.ts'
import { requestPatch, Workspace, WorkspaceClass, workspaceHook } from '../../hooks/workspace/index.ts'
import { type Cluster, CONTROLLER, needsCluster, startCluster } from '../support/cluster.ts'
import { PLAIN_GIT, pushed, repository } from '../support/git-repositories.ts'
import { ROOT, until } from '../support/programs.ts'
import { projectFolder, resolved } from '../support/projects.ts'
import {
  API_VERSION,
  classOf,
  gitProject,
  needsDevfiles,
  registryDevfiles,
  tools,
  workspaceOf,
} from '../support/workspaces.ts'

Object.assign(process.env, PLAIN_GIT)

/** The folders of devcontainers/templates' `src`, with each option set to its default. */
const TEMPLATES = process.env.LEASEHOLD_TEST_TEMPLATES ?? ''
const needsTemplates = existsSync(TEMPLATES) ? {} : { skip: 'NOT RUN: LEASEHOLD_TEST_TEMPLATES names no folder' }

function checkoutOf(t: any, template: string): string {
  const folder = projectFolder(t)
  cpSync(template, folder, { recursive: true })
  return pushed(repository(folder, { 'README.md': '' }))
}

const tenantOf = (name: string, tier = 'default') => ({
  apiVersion: API_VERSION,
  kind: 'Tenant',
  metadata: { name },
  spec: { tier },
})

/** The size of the live values that etcd holds for a namespace's workspaces, claims and pods. */
async function storedBytes({ etcd }: Cluster, namespace: string): Promise<number> {
  let bytes = 0
  for (const resource of ['leasehold.dev/workspaces', 'persistentvolumeclaims', 'pods']) {
    const prefix = `/registry/${resource}/${namespace}`
    const body = JSON.stringify({ key: btoa(`${prefix}/`), range_end: btoa(`${prefix}0`) })
    const { kvs = [] }: any = await (await fetch(`${etcd}/v3/kv/range`, { method: 'POST', body })).json()
    for (const { value } of kvs) bytes += atob(value).length
  }
  return bytes
}

t.test('what the API server makes of our pods', needsCluster(), async (t) => {
  const cluster = await startCluster()
  t.teardown(cluster.stop)
  const { client } = cluster
  await cluster.apply(tenantOf('stacks'), tenantOf('budget'))
  for (const name of ['stacks', 'budget']) await cluster.reaches(Tenant, { name })

  /** What the hook or the API server has against a workspace, its claim and its pod. */
  async function refusalsOf(given: any, related?: any[]) {
    const stored = await client.create(Workspace, given, { dryRun: true })
    const { stall, children } = render(workspaceHook as any, stored, { now: new Date(), related })
    const refusals = await Promise.all(
      workspaceHook.behaviour.children.map(({ kind }, index) =>
        cluster
          .as(CONTROLLER)
          .apply(kind, children[index] as any, { dryRun: true })
          .then(() => '', String),
      ),
    )
    const altered = !isDeepStrictEqual(stored.spec.devfile, given.spec.devfile) && 'the devfile was altered'
    return [stall?.message, ...refusals, altered].filter(Boolean)
  }

  await t.test('every devcontainer template renders or names its build, and is admitted', needsTemplates, async (t) => {
    const names = readdirSync(TEMPLATES)
    t.equal(names.length, 40)
    for (const name of names) {
      const folder = checkoutOf(t, join(TEMPLATES, name))
      const { devfile, warnings } = await resolved(folder).catch((error) => {
        // This one is to be laid over a project that has a Compose file.
        const why = name === 'docker-existing-docker-compose' ? 'was not found' : 'needs an image build (from|for)'
        t.match(error.message, new RegExp(`:\\d+:\\d+: .*${why}.*cli build.*--image`, 's'), `${name}: ${why}`)
        return resolved(folder, { images: ['registry.example.com/team/dev:1'] })
      })
      t.same(await refusalsOf(workspaceOf('stack', { devfile }, 'stacks')), [], name)
      const unmounted = warnings.filter((text) => /nothing is mounted/.test(text) && !/path of the host/.test(text))
      t.same(unmounted, [], `${name} has the project's files that it binds`)
    }
  })

  await t.test('a pod with a door is admitted', async (t) => {
    const related = [classOf('default', { gateway: { publicKeys: ['a'.repeat(43)] } })]
    t.same(await refusalsOf(workspaceOf('door', { devfile: {} }, 'stacks'), related), [])
  })

  await t.test('every registry stack is admitted under restricted, in the default Tier', needsDevfiles, async (t) => {
    const files = registryDevfiles()
    t.equal(files.length, 90)
    for (const file of files) {
      const given = workspaceOf('stack', { devfile: parse(readFileSync(file, 'utf8')) }, 'stacks')
      t.same(await refusalsOf(given), [], basename(file))
    }
    const labels = (await cluster.kubectl(['get', 'namespace', 'stacks', '--show-labels'])).stdout
    t.match(labels, 'pod-security.kubernetes.io/enforce=restricted')
  })

  await t.test('a start is cheap in writes and bytes', async (t) => {
    const ref = { name: 'app', namespace: 'budget' }
    const projects = [gitProject('app', 'https://git.example.com/team/app.git')]
    const devfile = { schemaVersion: '2.2.2', components: [tools({ memoryLimit: '1Gi' })], projects }
    const start = async (ref: { name: string; namespace: string }) => {
      await cluster.quiet()
      const before = cluster.writes().length
      await client.create(Workspace, workspaceOf(ref.name, { editor: 'none', devfile }, ref.namespace))
      await cluster.markReady(ref)
      const running = await cluster.reaches(Workspace, ref)
      await cluster.quiet()
      // Conflicts depend on timing, and the quota's own bookkeeping on the Tier.
      const isOurs = ({ uri, code }: any) => code < 300 && /\/(workspaces|pods|persistentvolumeclaims)/.test(uri)
      return { running, writes: cluster.writes().slice(before).filter(isOurs).length }
    }
    const { running, writes } = await start(ref)
    let fewest = writes
    // On a busy machine, status also tells of the waiting.
    for (let tries = 1; fewest > 8 && tries < 5; tries++)
      fewest = (await start({ name: `app-${tries}`, namespace: 'stacks' })).writes
    t.ok(fewest <= 8, `${fewest} writes`)
    const whileRunning = await storedBytes(cluster, ref.namespace)
    t.ok(whileRunning < 8600, `${whileRunning} bytes while it runs`)
    await client.patch(Workspace, ref, requestPatch(running, 'stop', new Date()))
    await cluster.reaches(Workspace, ref, 'Stopped')
    const whileStopped = await storedBytes(cluster, ref.namespace)
    t.ok(whileStopped < 3300, `${whileStopped} bytes while it is stopped`)
  })

  await t.test('root is admitted only inside a user namespace', async (t) => {
    const text = readFileSync(join(ROOT, 'manifests/examples/workspace-sudo.yaml'), 'utf8')
    await cluster.apply(...parseAllDocuments(text).map((document) => document.toJS()), tenantOf('rooted', 'sudo'))
    await cluster.reaches(Tenant, { name: 'rooted' })
    const ref = { name: 'root', namespace: 'rooted' }
    await client.create(Workspace, workspaceOf(ref.name, { class: 'sudo' }, ref.namespace))
    const { spec } = await until('the pod', () => client.find(Pod, ref))
    t.match(spec, { hostUsers: false, securityContext: { runAsUser: 0 } })
    const unconfined = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...ref, name: 'real-root' },
      spec: { ...spec, hostUsers: true },
    }
    await t.rejects(client.create(Pod, unconfined), /hostUsers/)
    await t.rejects(
      client.create(WorkspaceClass, classOf('real-root', { user: { uid: 0 } })),
      /only with userNamespace/,
    )
  })

  await t.test('the example class for a company network is admitted', async (t) => {
    const given = parse(readFileSync(join(ROOT, 'manifests/examples/workspace-class.yaml'), 'utf8'))
    const stored = await client.create(WorkspaceClass, given)
    t.has(stored.spec, given.spec, 'and loses no field')
    const workspace = workspaceOf('company', { class: given.metadata.name }, 'stacks')
    const { children } = render(workspaceHook as any, workspace, { now: new Date(), related: [stored] })
    await t.resolves(cluster.as(CONTROLLER).apply(Pod, children[1] as any, { dryRun: true }))
  })
})
