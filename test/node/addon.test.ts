import { X509Certificate } from 'node:crypto'
import { mkdirSync, readFileSync, realpathSync } from 'node:fs'
import { join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { findCondition } from 'leasehold/sdk'
import t from 'tap'
import {
  CERT_MANAGER_PROGRAMS,
  certManagerPackage,
  guardPackage,
  INSTALLER_IMAGE,
  widgetsVersion,
} from '../support/addon-operators.ts'
import {
  addon,
  ChartRepository,
  clusterAccount,
  clusterAddon,
  configMap,
  deployment,
  LOOKED_UP_PASSWORD,
  packageOf,
  rights,
} from '../support/addons.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { buildOurImage, busybox, loadInstallImages, standIn } from '../support/local-cluster-images.ts'
import { CLI, findProgram, needs, ROOT } from '../support/programs.ts'
import { OWNER, tenant, tier, verdict } from '../support/tenants.ts'

/** The node, as its pods see it. */
const REPOSITORY = '10.244.0.1:8080'
const SHELL = 'localhost/shell:1'
const PATIENCE_SECONDS = 600
const WORKLOAD = rights({ '': ['configmaps', 'secrets', 'persistentvolumeclaims'], apps: ['deployments'] })

t.test('add-ons in real pods', { skip: localClusterMissing() || needs('helm').skip, timeout: 1_800_000 }, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadInstallImages(cluster)
  const helm = await standIn(cluster, 'helm', {
    copies: { '/go/bin/helm': realpathSync(findProgram('helm') as string) },
  })
  await buildOurImage(cluster, INSTALLER_IMAGE, { target: 'installer', bases: { helm } })
  await cluster.load(await busybox(cluster), SHELL)
  await cluster.install({ components: [relative(join(cluster.dir, 'any'), join(ROOT, 'manifests/components/addon'))] })
  const charts = new ChartRepository(join(cluster.dir, 'charts'), `http://${REPOSITORY}`)
  mkdirSync(charts.folder)
  await cluster.run(['busybox', 'httpd', '-p', REPOSITORY, '-h', charts.folder])
  await cluster.apply(
    tier('tools', { rules: { packages: ['app', 'store', 'greedy', 'doomed', 'notes'] } }),
    tenant('shop', { tier: 'tools' }),
  )
  await cluster.apply(...clusterAccount('operators', 'cluster-admin'))
  await cluster.kubectl('wait', '--for=condition=Ready', 'tenant/shop', '--timeout=300s')

  const get = (what: string, namespace = 'shop') => cluster.get(what, '-n', namespace)
  const exists = async (what: string, namespace = 'shop') =>
    (await cluster.kubectl('get', what, '-n', namespace, '--ignore-not-found')) !== ''
  const asOwner = (args: string[], input?: object) =>
    cluster.run(['kubectl', '--as', OWNER, '-n', 'shop', ...args], JSON.stringify(input))
  const commit = (object: object) => asOwner(['apply', '-f', '-'], object)
  const until = <T>(what: string, check: () => Promise<T>) =>
    cluster.until(what, () => sleep(700).then(check), PATIENCE_SECONDS)
  const says = (what: string, pattern: RegExp) =>
    until(`${what} to say ${pattern}`, async () => {
      const parent = await get(what)
      const { reason, message, observedGeneration } = findCondition(parent.status, 'Ready') ?? {}
      if (observedGeneration !== parent.metadata.generation || !pattern.test(`${reason}: ${message}`))
        throw new Error(`${reason}: ${message}`)
      t.comment(`${what}: ${reason}: ${message}`)
      return parent
    })

  t.jobs = 2

  t.test("a tenant's add-on, from its first plan to its uninstall", async (t) => {
    const volume = await cluster.addVolume('data')
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'store' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    }
    const writer = {
      image: SHELL,
      command: ['sh', '-c', 'echo kept > /data/file; exec sleep 9999'],
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    }
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'store' } }]
    const store = await charts.publish('store', '1.0.0', [
      claim,
      LOOKED_UP_PASSWORD,
      deployment('store', writer, { volumes }),
    ])
    const appVersion = async (version: string, command: string, more: object[] = []) => ({
      ...(await charts.publish('app', version, [
        deployment('app', {
          image: SHELL,
          command: ['sh', '-c', command],
          readinessProbe: { exec: { command: ['true'] }, initialDelaySeconds: 2, periodSeconds: 1 },
        }),
        configMap('app', { version }),
        ...more,
      ])),
      rights: WORKLOAD,
      dependencies: [{ package: 'store', version: '^1' }],
    })
    const versions = [await appVersion('1.0.0', 'exec sleep 9999', [configMap('app-old')])]
    await cluster.apply(packageOf('store', [{ ...store, rights: WORKLOAD }]), packageOf('app', versions))
    const manual = (more: object = {}) => commit(addon('shop', 'app', { version: '^1', approval: 'Manual', ...more }))
    const offer = (version) => {
      versions.push(version)
      return cluster.apply(packageOf('app', versions))
    }

    await manual()
    const first = (await says('addon/app', /^AwaitingApproval.*install store 1.0.0 and install app 1.0.0/)).status.plan
      .digest
    t.notOk(await exists('deployment/store'), 'nothing is applied before approval')
    const shown = await cluster.run([process.execPath, CLI, 'addon', 'plan', 'app', '-n', 'shop'])
    t.match(shown, first, 'the plan can be read')
    t.comment(shown)
    await manual({ approvedPlan: first })
    await says('addon/app', /^Ready: app 1.0.0/)
    t.match(
      (await get('addon/store')).status.installed,
      { version: '1.0.0', plan: first },
      'one approval installs the dependency too',
    )
    t.notMatch(shown, (await get('secret/store')).data.password)

    await offer(await appVersion('1.1.0', 'exec sleep 9998'))
    const stale = (await says('addon/app', /^AwaitingApproval.*from 1.0.0 to 1.1.0/)).status.plan.digest
    await offer(await appVersion('1.2.0', 'exec sleep 9997'))
    const fresh = (await says('addon/app', /^AwaitingApproval.*from 1.0.0 to 1.2.0.*2 to change, 1 to remove/)).status
      .plan.digest
    await manual({ approvedPlan: stale })
    await says('addon/app', /^StaleApproval/)
    t.equal((await get('configmap/app')).data.version, '1.0.0', 'a stale approval applies nothing')
    await manual({ approvedPlan: fresh })
    await says('addon/app', /^Ready: app 1.2.0/)
    t.same(
      [(await get('configmap/app')).data.version, await exists('configmap/app-old')],
      ['1.2.0', false],
      'it upgrades',
    )
    t.match(
      await cluster.run([process.execPath, CLI, 'addon', 'plan', 'app', '-n', 'shop']),
      fresh,
      'the plan stays readable',
    )

    await manual({ approval: 'Automatic', timeoutSeconds: 45 })
    await offer(await appVersion('1.3.0', 'exit 7'))
    const failed = await says(
      'addon/app',
      /^RolledBack: app 1.3.0 failed, and 1.2.0 was restored: container main of pod app-\S+ exited with 7/,
    )
    t.same(
      [failed.status.installed.version, (await get('configmap/app')).data.version],
      ['1.2.0', '1.2.0'],
      'a failed upgrade rolls back',
    )
    t.equal((await get('deployment/app')).status.availableReplicas, 1)

    t.match(await verdict(asOwner(['delete', 'addon/store'])), 'store is needed by Addon shop/app')
    await asOwner(['delete', 'addon/app', '--timeout=600s'])
    await until('the dependency to be free', () => asOwner(['delete', 'addon/store', '--timeout=600s']))
    t.same([await exists('deployment/app'), await exists('deployment/store')], [false, false], 'both are uninstalled')
    t.equal((await get('pvc/store')).status.phase, 'Bound', 'the claim stays')
    t.equal(readFileSync(join(volume, 'file'), 'utf8'), 'kept\n')

    await commit(addon('shop', 'store', { uninstall: { volumes: 'Delete' } }))
    await says('addon/store', /^Ready/)
    await asOwner(['delete', 'addon/store', '--timeout=600s'])
    await until('the claim to go, now that it is asked for', async () => !(await exists('pvc/store')))
  })

  t.test('an operator and its CRD', async (t) => {
    const [size, colour] = [{ type: 'integer' }, { type: 'string' }]
    const versions = [
      await widgetsVersion(charts, '1.0.0', { size }),
      await widgetsVersion(charts, '1.1.0', { size, colour }),
      await widgetsVersion(charts, '2.0.0', { colour }),
    ]
    const want = (version: string) => cluster.apply(clusterAddon('widgets', { version }))
    await cluster.apply(packageOf('widgets', versions, { scope: 'Cluster' }))
    await want('1.0.0')
    await says('clusteraddon/widgets', /^Ready: widgets 1.0.0/)
    await cluster.apply({
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: 'one', namespace: 'shop' },
      spec: { size: 3 },
    })
    await want('^1')
    await says('clusteraddon/widgets', /^Ready: widgets 1.1.0/)
    await want('^2')
    await says('clusteraddon/widgets', /^UnsafeCrdChange.*size/)
    const { schema } = (await get('crd/widgets.example.com')).spec.versions[0]
    t.same(
      schema.openAPIV3Schema.properties.spec.properties,
      { size, colour },
      'the safe upgrade went through, and the unsafe one did not',
    )
    t.same((await get('widget/one')).spec, { size: 3 }, 'the data is intact')
    await want('1.0.0')
    await says('clusteraddon/widgets', /^Ready: widgets 1.0.0/)
    t.same(
      (await get('crd/widgets.example.com')).spec.versions[0].schema,
      schema,
      'going back leaves the CRD as wide as it is',
    )

    await cluster.kubectl('create', 'namespace', 'passing')
    const metadata = { name: 'two', namespace: 'passing', annotations: { drained: 'true' } }
    await cluster.apply({ apiVersion: 'example.com/v1', kind: 'Widget', metadata })
    await until('its finalizer', async () => (await get('widget/two', 'passing')).metadata.finalizers)
    await cluster.kubectl('delete', 'namespace/passing', '--timeout=600s')
    t.notOk(await exists('namespace/passing'), 'the operator finishes the finalizers in a namespace that is deleted')

    await until('the finalizer', async () => (await get('widget/one')).metadata.finalizers)
    await cluster.kubectl('delete', 'widget/one', '-n', 'shop', '--wait=false')
    await cluster.kubectl('delete', 'clusteraddon/widgets', '--wait=false')
    await says(
      'clusteraddon/widgets',
      /^Finalizing: waiting for Widget shop\/one to finish its finalizer example.com\/drain/,
    )
    t.equal((await get('deployment/widgets', 'widgets')).status.availableReplicas, 1, 'the operator keeps running')
    await cluster.kubectl('annotate', 'widget/one', '-n', 'shop', 'drained=true')
    await until('the uninstall', async () => !(await exists('clusteraddon/widgets')))
    t.same(
      [await exists('deployment/widgets', 'widgets'), await exists('crd/widgets.example.com')],
      [false, true],
      'then it goes, and the CRD stays',
    )
  })

  t.test("a failed first install is removed again, less its StatefulSet's claim", async (t) => {
    const workload = deployment('doomed', { image: 'localhost/absent:1', imagePullPolicy: 'Never' })
    // No volume is of this class, so it takes none from the other tests.
    const spec = {
      storageClassName: 'none',
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    }
    const set = {
      ...workload,
      kind: 'StatefulSet',
      spec: {
        ...workload.spec,
        persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
      },
    }
    const doomed = await charts.publish('doomed', '1.0.0', [set])
    await cluster.apply(packageOf('doomed', [{ ...doomed, rights: rights({ apps: ['statefulsets'] }) }]))
    await commit(addon('shop', 'doomed', { timeoutSeconds: 45 }))
    await says('addon/doomed', /^RolledBack: doomed 1.0.0 failed, and was removed again/)
    t.notOk(await exists('statefulset/doomed'))
    const { labels, deletionTimestamp } = (await get('pvc/data-doomed-0')).metadata
    t.same([labels['leasehold.dev/left-by'], deletionTimestamp], ['doomed', undefined])
  })

  t.test('a chart that asks for more than its rights', async (t) => {
    const apiVersion = 'rbac.authorization.k8s.io/v1'
    const role = (kind: string) => ({
      apiVersion,
      kind,
      metadata: { name: 'greedy' },
      rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
    })
    const declared = [...WORKLOAD, ...rights({ 'rbac.authorization.k8s.io': ['roles', 'clusterroles'] })]
    const version = async (number: string, kind: string) => ({
      ...(await charts.publish('greedy', number, [configMap('greedy'), role(kind)])),
      rights: declared,
    })
    await cluster.apply(packageOf('greedy', [await version('1.0.0', 'Role'), await version('2.0.0', 'ClusterRole')]))
    await commit(addon('shop', 'greedy', { version: '1.0.0' }))
    await says(
      'addon/greedy',
      /^RightsExceeded: the chart asks for more than its Package declares.*granted by Role shop\/greedy/,
    )
    await commit(addon('shop', 'greedy', { version: '2.0.0' }))
    await says(
      'addon/greedy',
      /^RightsExceeded: an Addon may make objects only in shop, but the chart has ClusterRole greedy/,
    )
    t.notOk(await exists('configmap/greedy'), 'no part of it is applied')
  })

  t.test("a webhook's certificate comes from cert-manager, and renews", needs(...CERT_MANAGER_PROGRAMS), async (t) => {
    await cluster.apply(await certManagerPackage(cluster, charts), await guardPackage(charts), clusterAddon('guard'))
    await says('clusteraddon/guard', /^Ready/)
    t.match(
      (await get('clusteraddon/cert-manager')).status.installed,
      { version: '1.0.0' },
      'it is a resolved dependency',
    )
    const guarded = configMap('guarded', {}, { namespace: 'default', labels: { guarded: 'true' } })
    const answers = () =>
      until('the webhook', async () => /the guard says no/.test(await verdict(cluster.apply(guarded))))
    await answers()
    const serial = async (name: string) =>
      new X509Certificate(atob((await get(`secret/${name}`, 'guard')).data['tls.crt'])).serialNumber
    const bundle = async () => (await get('validatingwebhookconfiguration/guard')).webhooks[0].clientConfig.caBundle
    const firstBundle = await bundle()
    for (const name of ['guard-webhook-ca', 'guard-tls']) {
      const before = await serial(name)
      const issuing = { type: 'Issuing', status: 'True', reason: 'ManuallyTriggered' }
      const patch = JSON.stringify([{ op: 'add', path: '/status/conditions/-', value: issuing }])
      await cluster.kubectl(
        'patch',
        `certificate/${name}`,
        '-n',
        'guard',
        '--subresource=status',
        '--type=json',
        '-p',
        patch,
      )
      await until(`${name} to be renewed`, async () => (await serial(name)) !== before)
    }
    await until('the new bundle', async () => (await bundle()) !== firstBundle)
    await cluster.kubectl('delete', 'pod', '-n', 'guard', '--all')
    await answers()
    t.pass('the API server trusts the webhook with both renewed')
  })

  t.test('deleting the namespace does not hang', async (t) => {
    await cluster.apply(tenant('brief', { tier: 'tools', deletionPolicy: 'Delete' }))
    const notes = await charts.publish('notes', '1.0.0', [configMap('notes')])
    await cluster.apply(packageOf('notes', [{ ...notes, rights: WORKLOAD }]))
    await until('the namespace', () => cluster.apply(addon('brief', 'notes')).then(() => true))
    await until('the install', async () => (await get('addon/notes', 'brief')).status.installed)
    await cluster.kubectl('delete', 'tenant/brief', '--wait=false')
    await until('the namespace to go', async () => !(await exists('namespace/brief')))
    t.pass()
  })
})
