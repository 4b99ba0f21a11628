import { join } from 'node:path'
import t from 'tap'
import { parseAllDocuments } from 'yaml'
import { Addon, ClusterAddon, Package, type Plan, planDigest } from '../../hooks/addon/index.ts'
import { pathOf } from '../../src/client/index.ts'
import { Crd, checkCrds } from '../../src/installer/crd-safety/index.ts'
import { storePlan } from '../../src/installer/plan-store.ts'
import { checkDeclared } from '../../src/installer/rights.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { crd, object, rules, text, version } from '../support/crds.ts'
import { EXAMPLE_PACKAGES, examplePackages } from '../support/example-packages.ts'
import { leasehold, needs, run, until } from '../support/programs.ts'
import { kindOf, readyTenant, tenant, tier, tryCreate, user } from '../support/tenants.ts'

const DEV = 'dev@example.com'
const SECRET = 'hunter2'
const charts = process.env.LEASEHOLD_TEST_CHARTS
const needsCharts = charts
  ? needs('helm')
  : { skip: 'NOT RUN: needs LEASEHOLD_TEST_CHARTS, the unpacked upstream charts' }

function podOf({ spec: { template, volumeClaimTemplates = [] } }: any) {
  const claims = volumeClaimTemplates.map(({ metadata: { name } }) => ({
    name,
    persistentVolumeClaim: { claimName: name },
  }))
  const spec = {
    ...template.spec,
    serviceAccountName: 'default',
    volumes: [...(template.spec.volumes ?? []), ...claims],
  }
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'trial', namespace: 'shop' }, spec }
}

t.test('add-on commands and CRD checks', needsCluster(), async (t) => {
  const cluster = await startCluster({ users: { [DEV]: [] } })
  t.teardown(cluster.stop)
  const { client } = cluster
  await cluster.apply(tier('tools', { rules: { packages: ['loki', 'postgres'] } }))
  await readyTenant(cluster, tenant('shop', { tier: 'tools', members: [user(DEV, 'developer')] }))
  t.match(await cluster.kubectl(['apply', '-k', EXAMPLE_PACKAGES]), { code: 0, stderr: /^$/ }, 'the examples apply')
  // The test writes the statuses from here on.
  await cluster.controller.stop()
  const as = (who: string) => (args: string, input?: string) =>
    leasehold(['addon', ...args.split(' '), '--kubeconfig', cluster.kubeconfigs[who] as string], { input })
  const [dev, admin] = [as(DEV), as('admin')]

  await t.test('existing objects are judged by the API server', async (t) => {
    const tags = { type: 'array', maxItems: 9, items: text({ maxLength: 9 }) }
    const fields = { word: text(), old: text(), usual: text({ default: 'x' }), tags }
    const next = (changed: object, more: object = {}) => crd([version('v1', object({ ...fields, ...changed }, more))])
    const Thing = { apiVersion: 'example.com/v1', kind: 'Thing', plural: 'things', namespaced: true }
    const thing = (name: string, spec: object) => ({
      apiVersion: Thing.apiVersion,
      kind: 'Thing',
      metadata: { name, namespace: 'default' },
      spec,
    })
    await client.create(Crd, next({}))
    await until('the CRD', () => client.create(Thing, thing('z', { word: SECRET, old: 'a', tags: ['a', 'a'] })))
    await Promise.all(Array.from({ length: 260 }, (_, at) => client.create(Thing, thing(`a${at}`, { word: 'ok' }))))
    const harm = async (given) =>
      (await checkCrds(client, [given])).flatMap(({ check, message }) =>
        check === 'existingObjects' ? message.replace(/^.*? fit /, '') : [],
      )
    const short = { rule: 'self.size() < 5', message: 'too long', messageExpression: 'self' }
    const cases: [object, string?][] = [
      [{ word: text(rules(short)) }, '.spec.word breaks the rule "too long"'],
      [{ word: text({ pattern: '^ok$' }) }, '.spec.word is invalid'],
      [{ word: text({ enum: ['ok'] }) }, '.spec.word has a value that is not allowed'],
      [{ old: undefined }, '.spec.old would be dropped'],
      [{ tags: { ...tags, 'x-kubernetes-list-type': 'set' } }, '.spec.tags has duplicates'],
      [{ word: text(rules('self.size() < 8', 'self != oldSelf')) }],
      [{ usual: undefined }],
    ]
    for (const [changed, fault] of cases) {
      const given = JSON.parse(JSON.stringify(next(changed)))
      t.strictSame(await harm(given), fault ? [`Thing default/z: ${fault}`] : [], fault ?? JSON.stringify(changed))
    }
    t.strictSame(await harm(next({ fresh: text({ default: 'a' }) }, rules("self.fresh == 'a'"))), [], 'defaults count')
    const storage = [
      version('v1', object(fields), { storage: false }),
      version('v2', object({ word: text(), tags }), { storage: true }),
    ]
    t.strictSame(await harm(crd(storage)), ['Thing default/z: .spec.old would be dropped'], 'a new storage version')
    t.match(await harm(next({ word: {} })), [/could not be judged/], 'a schema that the server refuses')

    const refused = await admin('check-crds -', JSON.stringify(next({ word: text(rules(short)) })))
    t.match(refused, { code: 1, stdout: /existingObjects.*default\/z/, stderr: /cannot be accepted/ })
    t.notMatch(refused.stdout + refused.stderr, SECRET)
    const narrower = next({ word: text({ maxLength: 8 }) })
    const id = (await checkCrds(client, [narrower]))[0]?.id
    t.match(await admin(`check-crds - --accept ${id}`, JSON.stringify(narrower)), {
      code: 0,
      stdout: /accepted +maxLength/,
    })

    const flawed = { word: text({ maxLength: 2 }) }
    await client.patch(Crd, narrower.metadata, { spec: next(flawed).spec })
    t.strictSame(await harm(next({ ...flawed, fresh: text() })), [], 'what is invalid already does not block')
    t.notMatch((await cluster.kubectl(['get', 'crd', '-o', 'name'])).stdout, 'probe')
  })

  await t.test('a developer browses, reads a plan and approves it', async (t) => {
    t.match(await dev('catalogue -n shop -o name'), { code: 0, stdout: /^package\/loki\npackage\/postgres\n$/ })
    t.match(
      (await dev('catalogue postgres -n shop')).stdout,
      /cloudnative-pg >=0.29.0.*cluster.instances.*kind: Addon/s,
    )
    t.match(await dev('catalogue tempo -n shop'), { code: 1, stderr: /offered no Package tempo/ })

    const metadata = { name: 'logs', namespace: 'shop' }
    const spec = { package: 'loki', approval: 'Manual' }
    const addon: any = await client.create(Addon, {
      apiVersion: Addon.apiVersion,
      kind: 'Addon',
      metadata,
      spec,
    } as any)
    t.match(await dev('plan logs -n shop'), { code: 1, stderr: /has no plan/ })
    const { chart } = (await client.get(Package, { name: 'loki' })).spec.versions[0] as any
    const changes = [{ path: 'spec.replicas', from: '1', to: '2' }]
    const release = {
      ...{
        package: 'loki',
        version: '18.11.0',
        ...metadata,
        chart,
        inputs: 'b',
        from: { version: '18.0.0', inputs: 'a' },
      },
      objects: [{ action: 'change', apiVersion: 'apps/v1', kind: 'StatefulSet', ...metadata, changes }],
      rights: { used: [{ apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['patch'] }], granted: [] },
      ...{ unchanged: 2, images: [], notes: [], rendering: '' },
    }
    const plan = {
      format: 1,
      addon: { kind: 'Addon', ...metadata },
      account: 'a',
      uses: [],
      releases: [release],
    } as Plan
    const digest = planDigest(plan)
    const seal = await storePlan(client, addon, plan, [])
    const status = {
      target: '18.11.0',
      installed: { version: '18.0.0', kubeVersion: '<1.90', inputs: 'a' },
      plan: { digest, seal, configMap: '', summary: '', key: '' },
    }
    const path = `${pathOf(Addon, metadata)}/status`
    await client.request({ method: 'PATCH', path, body: { status }, contentType: 'application/merge-patch+json' })

    t.match((await dev('list -n shop')).stdout, /logs +loki +18.0.0 -> 18.11.0 +Manual/)
    const shown = (await dev('plan logs -n shop')).stdout
    t.match(
      shown,
      /waits for approval.*from 18.0.0 to 18.11.0.*StatefulSet shop\/logs\s+spec.replicas: 1 -> 2.*statefulsets.apps: patch/s,
    )
    t.match((await dev('plan addon/logs -n shop --history')).stdout, digest.slice(0, 19))
    t.match(await dev('approve logs -n shop'), { code: 1, stderr: /pass --yes/ })
    t.match(await dev(`approve logs -n shop -y --digest ${'0'.repeat(12)}`), {
      code: 1,
      stderr: /nothing was approved/,
    })
    t.match(await dev('approve logs -n shop --dry-run=server'), { code: 0 })
    const inGit = (name: string | null) =>
      client.patch(Addon, metadata, { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': name } } })
    await inGit('apps')
    t.match(await dev('approve logs -n shop -y'), { code: 1, stdout: `approvedPlan: ${digest}`, stderr: /Flux/ })
    t.equal((await inGit(null)).spec.approvedPlan, undefined, 'none of those approved it')
    t.match(await dev(`approve logs -n shop -y --digest ${digest.slice(7, 19)}`), { code: 0 })
    t.match(await dev('retry logs -n shop'), { code: 0 })
    t.match(await client.get(Addon, metadata), {
      spec: { approvedPlan: digest },
      metadata: { annotations: { 'leasehold.dev/replan': /./ } },
    })

    t.match(await dev('check --kube-version v1.89 -n shop'), { code: 0, stderr: /1 checked/ })
    t.match(await admin('check --kube-version 1.90'), {
      code: 1,
      stdout: /logs .* blocks +upgrade it to 18.11.0 first/,
    })
    t.match(await admin('plan clusteraddon/none'), { code: 1, stderr: `no ${ClusterAddon.kind} none` })
  })

  await t.test(
    "the examples' charts keep to their rights, and their pods to a tenant's rules",
    needsCharts,
    async (t) => {
      const packages = await examplePackages()
      for (const each of packages) await judge(each)

      async function judge({ metadata, spec }: Package) {
        const { chart, values = {}, rights, provides = [] } = spec.versions[0] as any
        const namespace = spec.scope === 'Cluster' ? metadata.name : 'shop'
        const flags = ['-n', namespace, '--kube-version=1.34.3', '--include-crds', '--skip-tests', '-f', '-']
        const { stdout } = await run(
          'helm',
          ['template', metadata.name, join(charts as string, chart.name), ...flags],
          { input: JSON.stringify(values) },
        )
        const objects = parseAllDocuments(stdout, { uniqueKeys: false }).flatMap((document) => document.toJS() ?? [])
        t.ok(objects.length > 0, `${metadata.name} renders`)
        t.doesNotThrow(() => checkDeclared(objects, new Map(objects.map((each) => [each, kindOf(each)])), rights))
        const crds = objects.filter(({ kind }) => kind === Crd.kind)
        t.strictSame(
          provides,
          crds.flatMap(({ spec }) => spec.versions.map(({ name }) => `${spec.group}/${name}/${spec.names.kind}`)),
        )
        for (const each of crds) await client.create(Crd, each)
        for (const each of objects.filter(() => namespace === 'shop')) {
          const placed = { ...each, metadata: { ...each.metadata, namespace } }
          await until('its kind', () => client.list(kindOf(placed), { namespace }))
          t.equal(await tryCreate(cluster.clientOf(DEV), placed), 'admitted', `${each.kind} ${each.metadata.name}`)
        }
        for (const pod of objects.filter((each) => each.spec?.template).map(podOf)) {
          t.equal(await tryCreate(client, pod), 'admitted', `a pod of ${metadata.name}`)
        }
      }
    },
  )
})
