import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer as createProxy } from 'node:http'
import { createServer } from 'node:https'
import { connect } from 'node:net'
import { basename, join } from 'node:path'
import { findCondition, Namespace } from 'leasehold/sdk'
import { generate } from 'selfsigned'
import t from 'tap'
import { Addon, AddonInstaller, ClusterAddon, REPLAN_ANNOTATION } from '../../hooks/addon/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import { canI } from '../../src/client/index.ts'
import { listPlans, readPlan } from '../../src/installer/plan-store.ts'
import { runInstallerPods } from '../support/addon-jobs.ts'
import {
  addon,
  ChartRepository,
  clusterAccount,
  clusterAddon,
  configMap,
  crd,
  deployment,
  LOOKED_UP_PASSWORD,
  packageOf,
  rights,
} from '../support/addons.ts'
import { CONTROLLER, needsCluster, startCluster } from '../support/cluster.ts'
import { overlay } from '../support/overlays.ts'
import { needs, until } from '../support/programs.ts'
import { kindOf, OWNER, tenant, tier, tryCreate, verdict } from '../support/tenants.ts'

const HOST = 'charts.example.com'
const PASSWORD = 'correct "horse" battery'
const core = (kind: string) => ({ apiVersion: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true })
const [ConfigMap, Secret, Claim] = [core('ConfigMap'), core('Secret'), core('PersistentVolumeClaim')]
const PLAIN = rights({ '': ['configmaps', 'secrets'], apps: ['deployments'] })
const messageOf = (parent) => findCondition(parent.status, 'Ready')?.message
const secret = (namespace: string, name: string, stringData: object) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace },
  stringData,
})

/** Over HTTPS from a private authority, and reachable only through a proxy. What is under /private wants a password. */
async function serveCharts(t, folder: string) {
  const altNames = [{ type: 2 as const, value: HOST }]
  const extensions = [{ name: 'subjectAltName' as const, altNames }]
  const pair = await generate([{ name: 'commonName', value: HOST }], { keyType: 'ec', algorithm: 'sha256', extensions })
  const server = createServer({ cert: pair.cert, key: pair.private }, async ({ url = '', headers }, response) => {
    const allowed = !url.startsWith('/private') || headers.authorization === `Basic ${btoa('reader:open-sesame')}`
    const body = allowed && (await readFile(join(folder, basename(url))).catch(() => undefined))
    response.writeHead(body ? 200 : allowed ? 404 : 401).end(body || undefined)
  })
  const proxy = createProxy().on('connect', (_, socket) => {
    const upstream = connect((server.address() as any).port, '127.0.0.1')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    for (const end of [socket, upstream]) end.on('error', () => {})
    socket.pipe(upstream).pipe(socket)
  })
  for (const each of [server, proxy]) {
    await once(each.listen(0, '127.0.0.1'), 'listening')
    t.teardown(() => each.close().closeAllConnections())
  }
  return { certificateAuthorities: pair.cert, proxy: { https: `http://127.0.0.1:${(proxy.address() as any).port}` } }
}

t.test('add-ons, with real Helm', { ...needsCluster(), ...needs('helm') }, async (t) => {
  const confinement = (await overlay('bundled')).filter(({ metadata }) => /^leasehold-confine-/.test(metadata.name))
  // The node test has the other strategy.
  const cluster = await startCluster({ strategy: 'dynamic-apply', customize: (all) => [...confinement, ...all] })
  t.teardown(cluster.stop)
  const pods = runInstallerPods(cluster)
  t.teardown(pods.stop)
  const { client } = cluster
  const owner = cluster.as(OWNER)
  const charts = new ChartRepository(join(cluster.folder, 'charts'), `https://${HOST}`)
  await client.patch(AddonInstaller, { name: 'default' }, { spec: await serveCharts(t, charts.folder) })
  const rules = {
    packages: ['*'],
    requiredLabels: ['team'],
    nodeSelector: { pool: 'tenants' },
    pullPolicies: ['Always'],
  }
  await cluster.apply(tier('tools', { rules }), ...clusterAccount('operators', 'cluster-admin'))

  async function tenantFor(name: string, spec: object = { tier: 'tools' }) {
    await cluster.apply(tenant(name, spec))
    await cluster.reaches(Tenant, { name })
    return (addonName: string) => ({ namespace: name, name: addonName })
  }
  const read = (kind, namespace: string, name: string): Promise<any> => client.find(kind, { namespace, name })
  const installed = (kind, ref, version: string) =>
    until(
      `${ref.name} ${version}`,
      async () => {
        const parent = await cluster.reaches(kind, ref)
        return parent.status.installed.version === version && parent
      },
      240,
    )
  /** A stall can be seen for an earlier cause, since a Package's change is no new generation. */
  const says = (kind, ref, pattern: RegExp) =>
    until(
      `${ref.name} to say ${pattern}`,
      async () => {
        const parent: any = await client.get(kind, ref)
        const { reason, message } = findCondition(parent.status, 'Ready') ?? {}
        if (pattern.test(`${reason}: ${message}`)) return parent
        throw new Error(`${reason}: ${message}`)
      },
      240,
    )

  t.jobs = 3

  t.test('only the approved rendering is applied, with its dependency, and no Secret shows', async (t) => {
    const at = await tenantFor('shop')
    const store = await charts.publish('store', '1.0.0', [LOOKED_UP_PASSWORD])
    const templates = [
      LOOKED_UP_PASSWORD,
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: drawn}\ndata:\n  nonce: x{{ randAlphaNum 12 }}\n  size: "{{ .Values.size }}"\n  text: "<no valu\\x65> yes \\u2028"\n  token: {{ .Values.token | default "" | upper | quote }}\n{{ if eq (toString .Values.size) "13" }}{{ fail (upper .Values.token) }}{{ end }}',
    ]
    const app = {
      ...(await charts.publish('app', '1.0.0', templates)),
      rights: PLAIN,
      settable: ['size', 'token'],
      dependencies: [{ package: 'store', version: '^1' }],
    }
    app.chart = { ...app.chart, repository: `https://${HOST}/private`, credentials: 'charts' } as any
    await cluster.apply(
      packageOf('store', [{ ...store, rights: PLAIN }]),
      packageOf('app', [app]),
      secret('shop', 'charts', { username: 'reader', password: 'open-sesame' }),
      secret('shop', 'mine', { token: PASSWORD }),
    )
    await until('the owner to have the right', () =>
      owner.create(Addon, addon('shop', 'app', { approval: 'Manual', values: { size: 1 } })),
    )
    const { status } = await says(Addon, at('app'), /^AwaitingApproval.*install store 1.0.0 and install app 1.0.0/)
    t.notOk(await read(ConfigMap, 'shop', 'drawn'), 'nothing is applied yet')
    await owner.patch(Addon, at('app'), { spec: { approvedPlan: status.plan.digest } })
    const first = await installed(Addon, at('app'), '1.0.0')
    t.equal(first.status.installed.plan, status.plan.digest, 'a random value does not spoil the approval')
    const drawn = (await read(ConfigMap, 'shop', 'drawn')).data
    t.equal(drawn.text, '<no value> yes \u2028', 'text passes through unchanged')
    const dependency = await installed(Addon, at('store'), '1.0.0')
    t.match(await readPlan(owner, dependency, dependency.status.installed.plan), {
      releases: [{ package: 'store' }, { package: 'app' }],
    })
    await until('the dependant to be known', async () => (await read(Addon, 'shop', 'store')).status.dependants)
    t.match(await verdict(owner.delete(Addon, at('store'))), 'store is needed by Addon shop/app')

    const { password } = (await read(Secret, 'shop', 'app')).data
    await owner.patch(Addon, at('app'), {
      spec: { values: { size: 13 }, valuesFrom: [{ secret: 'mine', key: 'token', path: 'token' }] },
    })
    const failed = await says(Addon, at('app'), /^ChartInvalid.*HIDDEN/)
    await owner.patch(Addon, at('app'), { spec: { values: { size: 2 } } })
    const second = await says(Addon, at('app'), /Approval.*reconfigure app/)
    const plan = await readPlan(owner, second, second.status.plan.digest)
    t.match(plan, {
      uses: [{ package: 'store', version: '1.0.0' }],
      releases: [{ unchanged: 1, objects: [{ action: 'change', name: 'drawn' }] }],
    })
    const shown = JSON.stringify([plan, failed.status, second.status, pods.log()]).toLowerCase()
    for (const value of ['horse', 'sesame', password, atob(password)]) t.notOk(shown.includes(value.toLowerCase()))

    await owner.patch(Secret, at('app.rendering'), { data: { sealed: btoa('something else') } })
    await owner.patch(Addon, at('app'), { spec: { approvedPlan: second.status.plan.digest } })
    await says(Addon, at('app'), /^(Superseded|StaleApproval)/)
    t.same((await read(ConfigMap, 'shop', 'drawn')).data, drawn, 'an altered rendering is not applied')
    await owner.patch(Addon, at('app'), { spec: { approval: 'Automatic', values: { size: 3 } } })
    const third = await cluster.reaches(Addon, at('app'))
    t.equal((await read(Secret, 'shop', 'app')).data.password, password, 'the chart could look its password up')
    t.equal((await listPlans(owner, third)).filter(({ outcome }) => outcome === 'Applied').length, 2)

    const account = cluster.as('system:serviceaccount:shop:leasehold-installer')
    await until(
      'its rights to end',
      async () => !(await canI(account, { verb: 'list', resource: 'secrets', namespace: 'shop' })),
    )
    await client.delete(Namespace, { name: 'shop' })
    await cluster.gone(Addon, at('app'))
    await cluster.gone(Addon, at('store'))
    t.pass('deleting the namespace does not wait for a Job')
  })

  t.test('an apply that is killed halfway is picked up, and a failed one rolled back', async (t) => {
    const at = await tenantFor('mill')
    const good = { ...(await charts.publish('grain', '1.0.0', [configMap('grain', { at: '1' })])), rights: PLAIN }
    const templates = [configMap('grain', { at: '2' }), deployment('grain', { image: 'example.com/none:1' })]
    const bad = { ...(await charts.publish('grain', '1.1.0', templates)), rights: PLAIN }
    await cluster.apply(packageOf('grain', [good]), addon('mill', 'grain'))
    await installed(Addon, at('grain'), '1.0.0')
    await client.patch(Addon, at('grain'), { spec: { timeoutSeconds: 30 } })
    await cluster.apply(packageOf('grain', [good, bad]))
    await until('the upgrade to begin', async () => (await read(ConfigMap, 'mill', 'grain')).data.at === '2', 240)
    t.equal(pods.kill('mill'), 1)
    const failed = await says(Addon, at('grain'), /^RolledBack: grain 1.1.0 failed, and 1.0.0 was restored/)
    t.equal(failed.status.installed.version, '1.0.0')
    t.equal((await read(ConfigMap, 'mill', 'grain')).data.at, '1')
    await client.patch(Addon, at('grain'), { spec: { version: '1.0.0' } })
    await cluster.reaches(Addon, at('grain'))
    await cluster.garbageCollectorKnows(Addon, addon('mill', 'none'))
    await client.delete(Addon, at('grain'), { propagationPolicy: 'Foreground' })
    await cluster.gone(Addon, at('grain'))
    t.notOk(await read(ConfigMap, 'mill', 'grain'), 'a foreground delete uninstalls too')
  })

  t.test('what goes beyond its rights, its pin or its own objects is refused', async (t) => {
    const at = await tenantFor('farm')
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { name: 'reader' },
      rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }],
    }
    const roles = rights({ 'rbac.authorization.k8s.io': ['roles'] })
    const offer = async (name: string, templates: object[], more: object) =>
      packageOf(name, [{ ...(await charts.publish(name, '1.0.0', templates)), rights: PLAIN, ...more }])
    const swapped = await offer('swapped', [configMap('one')], {})
    await charts.publish('swapped', '1.0.0', [configMap('other')])
    await cluster.apply(
      swapped,
      await offer('roles', [role], { rights: [...roles, ...PLAIN] }),
      await offer('taker', [configMap('theirs')], {}),
      configMap('theirs', {}, { namespace: 'farm' }),
      ...['swapped', 'roles', 'taker'].map((name) => addon('farm', name)),
    )
    await says(Addon, at('swapped'), /^ChartDigestMismatch/)
    await says(Addon, at('taker'), /^NotOurs: ConfigMap farm\/theirs exists already/)
    const refused = await says(Addon, at('roles'), /^RightsExceeded.*may not create.*roles.*makes them all owners/)
    const [, lend] = /: kubectl (.*)/.exec(messageOf(refused) ?? '') ?? []
    t.equal((await cluster.kubectl([...lend.split(' '), '--as', OWNER])).stderr, '', 'an owner may follow the advice')
    await client.patch(Addon, at('roles'), { metadata: { annotations: { [REPLAN_ANNOTATION]: '1' } } })
    await installed(Addon, at('roles'), '1.0.0')
    t.pass('and its stalled neighbours do not hold it up')
  })

  t.test('CRDs have one owner, and an operator outlasts its finalizers', async (t) => {
    const definition = crd('example.com', 'Gadget', { properties: { size: { type: 'integer' } } })
    const own = { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'own' }, spec: { size: 1 } }
    const more = {
      provides: ['example.com/v1/Gadget'],
      rights: [
        ...PLAIN,
        ...rights({ 'apiextensions.k8s.io': ['customresourcedefinitions'], 'example.com': ['gadgets'] }),
      ],
    }
    const offer = async (name: string) =>
      packageOf(
        name,
        [
          {
            ...(await charts.publish(name, '1.0.0', [own, configMap('operator')], { 'crds/a.yaml': definition })),
            ...more,
          },
        ],
        { scope: 'Cluster' },
      )
    await cluster.apply(await offer('gadgets'), await offer('rival'), clusterAddon('gadgets'))
    const ref = { name: 'gadgets' }
    await installed(ClusterAddon, ref, '1.0.0')
    await cluster.apply(clusterAddon('rival'))
    await says(ClusterAddon, { name: 'rival' }, /^Unsatisfiable.*Gadget/)

    const held = { ...own, metadata: { name: 'held', namespace: 'default', finalizers: ['example.com/drain'] } }
    await client.create(kindOf(held), held)
    await until('its namespace to be guarded', async () =>
      /ClusterAddon gadgets is installed/.test(await verdict(client.delete(Namespace, ref, { dryRun: true }))),
    )
    const { uid } = (await read(kindOf(held), 'gadgets', 'own')).metadata
    const ownerReferences = [{ apiVersion: own.apiVersion, kind: own.kind, name: 'own', uid }]
    await client.create(Claim, {
      apiVersion: 'v1',
      kind: Claim.kind,
      metadata: { name: 'data', namespace: 'gadgets', ownerReferences },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    } as any)
    const claimOwners = async () =>
      (await read(Claim, 'gadgets', 'data')).metadata.ownerReferences?.map(({ kind }) => kind)
    await client.delete(ClusterAddon, ref)
    await says(ClusterAddon, ref, /Gadget default\/held to be deleted, since its finalizer example.com\/drain/)
    t.ok(await read(ConfigMap, 'gadgets', 'operator'))
    await client.patch(kindOf(held), held.metadata, { metadata: { finalizers: null } })
    await cluster.gone(ClusterAddon, ref)
    t.notOk(await read(ConfigMap, 'gadgets', 'operator'))
    t.same(
      (await client.list(kindOf(held))).map(({ metadata }) => metadata.name),
      ['held'],
      "the CRD stays, with all but the chart's own objects",
    )
    t.same(await claimOwners(), ['PriorityClass'], "a custom resource's claim is kept")
    await says(ClusterAddon, { name: 'rival' }, /^CrdOwned.*belongs to Package gadgets/)
    await client.delete(ClusterAddon, { name: 'rival' })
    await cluster.apply(clusterAddon('gadgets', { uninstall: { crds: 'Delete' }, approval: 'Manual' }))
    await says(ClusterAddon, ref, /^AwaitingApproval/)
    await client.delete(ClusterAddon, ref)
    await until('the add-on to go', async () => !(await client.find(ClusterAddon, ref)), 240)
    t.ok(await client.find(kindOf(held), held.metadata), 'one that never installed deletes no CRD')
    await cluster.apply(clusterAddon('gadgets', { uninstall: { crds: 'Delete' } }))
    await installed(ClusterAddon, ref, '1.0.0')
    t.equal(await claimOwners(), undefined, 'a new install takes the keeper off')
    await client.delete(ClusterAddon, ref)
    await cluster.gone(kindOf(definition), definition.metadata)
    t.pass('its own Package gets the CRD back, and deletes it when asked')
  })

  t.test('a CRD can lose fields, and outlasts neither its conversion webhook nor what needs that', async (t) => {
    const plain: any = crd('example.org', 'Cog', {})
    const converted = structuredClone(plain)
    const clientConfig = { service: { name: 'cogs', namespace: 'cogs' } }
    converted.spec.conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } }
    converted.spec.names.categories = ['machines']
    for (const { spec } of [plain, converted])
      spec.versions.push({ ...spec.versions[0], name: 'v1beta1', served: false, storage: false })
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'cogs' },
      spec: { type: 'ExternalName', externalName: 'localhost' },
    }
    const version = async (number: string, definition: object) => ({
      ...(await charts.publish('cogs', number, [service], { 'crds/a.yaml': definition })),
      provides: ['example.org/v1/Cog'],
      rights: rights({ '': ['services'], 'apiextensions.k8s.io': ['customresourcedefinitions'] }),
    })
    const versions = [
      await version('1.0.0', converted),
      await version('2.0.0', plain),
      await version('3.0.0', converted),
    ]
    const ref = { name: 'cogs' }
    const liveSpec = async () => ((await client.get(kindOf(plain), plain.metadata)) as any).spec
    await cluster.apply(packageOf('cogs', versions, { scope: 'Cluster' }), clusterAddon('cogs', { version: '1.0.0' }))
    await installed(ClusterAddon, ref, '1.0.0')
    await client.patch(ClusterAddon, ref, { spec: { version: '2.0.0' } })
    const upgraded = await installed(ClusterAddon, ref, '2.0.0')
    const [{ objects }] = (await readPlan(client, upgraded, upgraded.status.installed.plan)).releases
    t.same(objects.flatMap(({ changes = [] }) => changes.map(({ path }) => path)).sort(), [
      'spec.conversion.strategy',
      'spec.conversion.webhook',
      'spec.names.categories',
    ])
    const { conversion, names } = await liveSpec()
    t.same([conversion, names.categories], [{ strategy: 'None' }, undefined])

    await client.patch(ClusterAddon, ref, { spec: { version: '3.0.0' } })
    await installed(ClusterAddon, ref, '3.0.0')
    const cog = { apiVersion: 'example.org/v1', kind: 'Cog', metadata: { name: 'one', namespace: 'default' } }
    await client.create(kindOf(cog), cog)
    await client.delete(ClusterAddon, ref)
    await says(ClusterAddon, ref, /Cog default\/one to be deleted, since reading it needs/)
    await client.delete(kindOf(cog), cog.metadata)
    await until('the uninstall', async () => !(await client.find(ClusterAddon, ref)), 240)
    t.same((await liveSpec()).conversion, { strategy: 'None' })
  })

  t.test("two that can only move together do, and a chart's hooks run", async (t) => {
    const at = await tenantFor('forge')
    const hook = configMap('migrated', {}, { annotations: { 'helm.sh/hook': 'pre-upgrade' } })
    const versions = async (major: number) => ({
      anvil: {
        ...(await charts.publish('anvil', `${major}.0.0`, [configMap('anvil', { major: `${major}` }), hook])),
        rights: PLAIN,
      },
      hammer: {
        ...(await charts.publish('hammer', `${major}.0.0`, [configMap('hammer')])),
        rights: PLAIN,
        dependencies: [{ package: 'anvil', version: `^${major}` }],
      },
    })
    const [one, two] = [await versions(1), await versions(2)]
    await cluster.apply(
      ...['anvil', 'hammer'].map((name) => packageOf(name, [one[name], two[name]])),
      addon('forge', 'hammer', { version: '^1' }),
    )
    await installed(Addon, at('hammer'), '1.0.0')
    await installed(Addon, at('anvil'), '1.0.0')
    t.notOk(await read(ConfigMap, 'forge', 'migrated'))
    await client.patch(Addon, at('hammer'), { spec: { version: '^2' } })
    const { status } = await installed(Addon, at('hammer'), '2.0.0')
    t.equal((await installed(Addon, at('anvil'), '2.0.0')).status.installed.plan, status.installed.plan)
    t.ok(await read(ConfigMap, 'forge', 'migrated'))

    await cluster.garbageCollectorKnows(Addon, addon('forge', 'none'))
    await client.delete(Addon, at('hammer'), { propagationPolicy: 'Orphan' })
    await cluster.gone(Addon, at('hammer'))
    t.ok(await read(ConfigMap, 'forge', 'hammer'), 'an orphaning delete leaves the release')
    const anvil = await read(Addon, 'forge', 'anvil')
    t.ok(
      (await listPlans(client, anvil)).some(({ digest }) => digest === status.installed.plan),
      'the dependency has its own copy of the plan',
    )

    await client.patch(ConfigMap, at('anvil'), { data: { major: 'edited' } })
    await client.patch(Addon, at('anvil'), {
      metadata: { annotations: { [REPLAN_ANNOTATION]: '1' } },
      spec: { approval: 'Manual' },
    })
    const repair = await says(Addon, at('anvil'), /^AwaitingApproval/)
    const [{ objects }] = (await readPlan(client, anvil, repair.status.plan.digest)).releases
    t.same(
      objects.find(({ name }) => name === 'anvil')?.changes,
      [{ path: 'data.major', from: '"edited"', to: '"2"' }],
      'a plan shows the edits that it undoes',
    )
  })

  t.test('nobody gains rights through an add-on', async (t) => {
    await tenantFor('plain', {})
    await until('the rule', async () => /rule packages/.test(await tryCreate(owner, addon('plain', 'app'))))
    const chosen = addon('plain', 'app', { serviceAccount: 'operators' })
    t.match(await tryCreate(owner, chosen), 'unknown field "spec.serviceAccount"')
    t.match(await tryCreate(owner, clusterAddon('app')), 'forbidden')

    const planted = await charts.publish('planted', '1.0.0', [configMap('planted')])
    await cluster.apply(
      packageOf('planted', [planted], { scope: 'Cluster', namespace: 'plain' }),
      clusterAddon('planted'),
    )
    await says(ClusterAddon, { name: 'planted' }, /^NotOurs: namespace plain belongs to Tenant plain/)
    const labels = { 'leasehold.dev/tenant': 'plain' }
    t.match(
      await verdict(client.patch(Namespace, { name: 'leasehold-addons' }, { metadata: { labels } })),
      'cannot belong to a Tenant',
    )

    const controller = cluster.as(CONTROLLER)
    await cluster.apply(clusterAddon('idle', { serviceAccount: 'nobody' }))
    const edit = async () => {
      const stored: any = await client.get(ClusterAddon, { name: 'idle' })
      const body = { ...stored, spec: { ...stored.spec, serviceAccount: 'operators' } }
      return verdict(
        controller.request({ method: 'PUT', path: `/apis/${ClusterAddon.apiVersion}/clusteraddons/idle`, body }),
      )
    }
    await cluster.reaches(ClusterAddon, { name: 'idle' }, 'PackageNotFound')
    t.match(await edit(), 'only those who may impersonate')
    const job = (namespace: string, container: object) => {
      const { template } = deployment('x', { image: 'localhost/leasehold-installer:0.1.0', ...container }).spec
      return {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'x', namespace },
        spec: { template: { ...template, spec: { ...template.spec, restartPolicy: 'Never' } } },
      }
    }
    t.equal(await tryCreate(controller, job('leasehold-addons', {})), 'admitted')
    for (const other of [
      { image: 'example.com/other:1' },
      { command: ['true'] },
      { env: [{ name: 'NODE_OPTIONS', value: '-v' }] },
    ]) {
      t.match(await tryCreate(controller, job('leasehold-addons', other)), "only the AddonInstaller's image")
    }
    t.match(await tryCreate(controller, job('default', {})), 'makes Jobs only in')
    t.equal(await tryCreate(owner, job('plain', {})), 'admitted', "a member's own Job is no business of ours")
    await cluster.apply(clusterAccount('nobody', 'none')[0])
    await client.delete(ClusterAddon, { name: 'idle' })
    await until(
      'one whose account has no rights to go',
      async () => !(await client.find(ClusterAddon, { name: 'idle' })),
      240,
    )
  })
})
