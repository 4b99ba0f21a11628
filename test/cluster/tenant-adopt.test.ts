import { spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  controllerOf,
  isTerminating,
  keeperOf,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  RoleBinding,
} from 'leasehold/sdk'
import t from 'tap'
import { TENANT_LABEL, Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { canI, pathOf, watch } from '../../src/client/index.ts'
import { SCRATCH_LABEL } from '../../src/client/tenants/scratch.ts'
import { usualHooks as hooks, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { CLI, until } from '../support/programs.ts'
import { children, member, ours, restore, restricted, tenantTools } from '../support/tenant-commands.ts'

const DEV = 'dev@example.com'

const deployment = (namespace: string, name: string, replicas: number, spec: object) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace },
  spec: { replicas, selector: { matchLabels: { app: name } }, template: { metadata: { labels: { app: name } }, spec } },
})

for (const strategy of STRATEGIES) {
  t.test(`adopt under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy, users: { [DEV]: [] } })
    t.teardown(cluster.stop)
    const { client } = cluster
    const { run, tenant, pod, namespace } = tenantTools(cluster)
    const adopt = (...args: string[]) => run('admin', 'adopt', ...args)
    const labelOf = async (name: string) => (await client.get(Namespace, { name })).metadata.labels?.[TENANT_LABEL]
    const scratch = async () =>
      (await client.list(Namespace, { labelSelector: SCRATCH_LABEL })).filter((each) => !isTerminating(each))
    const mayDeploy = (name: string) => canI(cluster.as(DEV), { verb: 'create', resource: 'pods', namespace: name })
    await cluster.apply(
      ours('Tier', 'team', {
        rules: { registries: ['registry.example.com'], requiredLabels: ['app'] },
        warn: ['requiredLabels'],
        selfService: {},
        personal: { groups: ['staff'] },
      }),
    )
    await tenant('shop', { tier: 'team', members: [member(DEV)] })

    await t.test('restore: everything is linked again, and nothing is replaced', async (t) => {
      const lab = { name: 'lab', quota: { pods: 50 } }
      const sliced = [lab, { name: 'lab-old', quota: { pods: 7 } }]
      await tenant('lab', { members: [member(DEV)], namespaces: sliced })
      await tenant('lab', { members: [member(DEV)], namespaces: [lab] })
      const api = { name: 'api', namespace: 'lab' }
      await cluster.apply(ours('Workspace', api.name, {}, api))
      await cluster.markReady(api)
      await cluster.quiet()
      const identities = async () =>
        (await children(cluster)).map(({ object: { kind, metadata } }) => `${kind} ${metadata.name} ${metadata.uid}`)
      const before = await identities()
      await restore(cluster)

      const one = await adopt('lab', '--yes')
      t.match(one, { code: 0, stdout: /Tenant lab: Namespace [^;]*lab-old/ }, one.stderr)
      t.notMatch(one.stdout, /Tenant shop|SLICE/, 'one tenant only, and no preview of rules that it already had')
      const all = await adopt('--all', '--yes')
      t.equal(all.code, 0, all.stderr)
      await cluster.reaches(Tenant, { name: 'shop' })
      await cluster.reaches(Tier, { name: 'team' })
      await cluster.reaches(Workspace, api)
      await cluster.quiet()
      t.same(await identities(), before)
      const parents = (await Promise.all(hooks.map((hook) => client.list(hook.parent)))).flat()
      const uids = new Set(parents.map(({ metadata }) => metadata.uid))
      t.same(
        (await children(cluster)).filter(({ object }) => !uids.has(controllerOf(object)?.uid)),
        [],
      )
      t.ok(keeperOf(await client.get(Namespace, { name: 'lab-old' })))
      t.ok(keeperOf(await client.get(PersistentVolumeClaim, { name: 'api-data', namespace: 'lab' })))
      t.same((await client.get(Tenant, { name: 'lab' })).status?.retained, ['lab-old'])
      t.match(await client.get(ResourceQuota, { name: 'leasehold', namespace: 'lab-old' }), {
        spec: { hard: { pods: '7' } },
      })
      t.match(await adopt('--all'), { code: 0, stdout: /Nothing to link/ })

      await tenant('lab', { members: [member('ops@example.com')], namespaces: [lab] })
      t.ok(
        await until('revocation', async () => !(await mayDeploy('lab'))),
        'membership governs the old bindings again',
      )
    })

    await t.test('a namespace that would break is previewed, refused, and then taken under Audit', async (t) => {
      await namespace('legacy')
      await cluster.apply(
        deployment('legacy', 'web', 3, { containers: [{ name: 'web', image: 'nginx' }] }),
        deployment('legacy', 'nightly', 0, restricted({ resources: { requests: { memory: '1Gi' } } })),
        deployment('legacy', 'fine', 2, restricted({ resources: { requests: { cpu: '5' } } })),
        {
          apiVersion: 'v1',
          kind: 'Service',
          metadata: { name: 'web', namespace: 'legacy' },
          spec: { type: 'NodePort', ports: [{ port: 80 }] },
        },
      )
      await pod('legacy', 'pinned', restricted({}, { nodeName: 'node-1' }))
      await until('the pods', async () => (await client.list(Pod, { namespace: 'legacy' })).length === 6)

      const refused = await adopt('shop', 'legacy', '--yes')
      t.match(refused, { code: 1, stderr: /enforcement: Audit/ })
      const [, broken = ''] = /Would break:\n(.*?)\nNote:/s.exec(refused.stdout) ?? []
      t.match(broken, /ReplicaSet web-.* and 1 more\): would violate PodSecurity "restricted/)
      t.match(broken, /ReplicaSet web-.*Tier team, rule registries/)
      t.match(broken, /Pod pinned: Tier team, rule nodeName/)
      t.match(broken, /Deployment nightly \(no pods now\): .*memory limit of 512Mi/)
      t.match(broken, /requests.cpu: uses 10400m of a slice of 8/)
      t.match(broken, /Service legacy\/web: cut off/)
      t.notMatch(broken, /fine|requiredLabels/)
      t.match(refused.stdout, /Pod pinned would only be warned: Tier team, rule requiredLabels/)
      t.match(await adopt('shop', 'legacy', '--audit'), { code: 1, stderr: /pass --yes/ })
      for (const dry of ['--dry-run', '--dry-run=server'])
        t.match(await adopt('shop', 'legacy', '--audit', dry), { code: 0 })
      t.equal(await labelOf('legacy'), undefined)
      t.equal((await client.get(Tenant, { name: 'shop' })).spec.namespaces, undefined)
      t.same(await scratch(), [])

      const taken = await adopt('shop', 'legacy', '--audit', '--yes')
      t.equal(taken.code, 0, taken.stderr)
      t.ok(await until('access', () => mayDeploy('legacy')))
      t.same(await client.list(ResourceQuota, { namespace: 'legacy' }), [])
      await cluster.kubectl(['scale', '-n', 'legacy', 'deployment/web', '--replicas=4', `--as=${DEV}`])
      t.ok(await until('a new pod', async () => (await client.list(Pod, { namespace: 'legacy' })).length === 7))
      t.match(await adopt('shop', 'legacy'), { code: 0, stdout: /To fix before it is enforced:.*Nothing to link/s })
    })

    await t.test('what only a running pod has is no breach, and the use is what quota then counts', async (t) => {
      await namespace('tidy')
      await tenant('tidy-team', { members: [member(DEV)], namespaces: [] })
      await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'app', namespace: 'tidy' } })
      const [{ securityContext }] = restricted().containers as any
      const helper = (name: string, cpu: string, more = {}) => ({
        ...{ name, image: 'busybox', securityContext, ...more },
        resources: { requests: { cpu, memory: '64Mi', 'ephemeral-storage': '1Mi' }, limits: { memory: '64Mi' } },
      })
      const { metadata } = await pod('tidy', 'app', {
        ...restricted({}, { serviceAccountName: 'app' }),
        initContainers: [helper('sidecar', '100m', { restartPolicy: 'Always' }), helper('setup', '2')],
        containers: [helper('app', '500m')],
      })
      const body = { apiVersion: 'v1', kind: 'Binding', metadata: { name: 'app' }, target: { name: 'node-1' } }
      await client.request({ method: 'POST', path: `${pathOf(Pod, metadata)}/binding`, body })
      await cluster.kubectl(['debug', '-n', 'tidy', 'app', '--image=busybox', '--profile=sysadmin'])
      t.match(await client.get(Pod, metadata), { spec: { nodeName: 'node-1', ephemeralContainers: [{}] } })

      const { code, stdout, stderr } = await adopt('tidy-team', 'tidy', '--yes')
      t.equal(code, 0, stdout + stderr)
      const { status } = await client.get(ResourceQuota, { name: 'leasehold', namespace: 'tidy' })
      t.equal(status?.used?.['requests.cpu'], '2100m')
      for (const resource of ['requests.cpu', 'requests.memory', 'limits.memory', 'pods', 'configmaps']) {
        t.match(stdout, new RegExp(` ${resource} +${status?.used?.[resource]} +${status?.hard?.[resource]}\n`))
      }
    })

    await t.test('a new entry may not squeeze a sibling below its use', async (t) => {
      await tenant('busy')
      await pod('busy', 'big', restricted({ resources: { requests: { cpu: '12' } } }))
      await namespace('spare')
      t.match(await adopt('busy', 'spare', '--audit', '--yes'), {
        code: 1,
        stdout: /Namespace busy would be left over its slice: requests.cpu: uses 12 of a slice of 8/,
      })
    })

    await t.test('nothing is taken without being asked for', async (t) => {
      await namespace('stray')
      await cluster.apply(ours('Tenant', 'greedy', { namespaces: [{ name: 'stray' }, { name: 'lab-old' }] }))
      const bulk = await adopt('--all', '--yes')
      t.match(bulk, { code: 1, stderr: /stray is not taken.*leasehold adopt greedy stray/ })
      t.match(await adopt('greedy', 'lab-old', '--from', 'lab', '--yes'), {
        code: 1,
        stderr: /Tenant lab, which exists/,
      })
      t.match(await adopt('shop', 'stray', '--yes'), { code: 1, stderr: /Tenant greedy lists it/ })
      t.match(await adopt('shop', 'absent', '--yes'), { code: 1, stderr: /there is no namespace "absent"/ })
      t.match(await run(DEV, 'adopt', 'shop', 'spare', '--yes'), { code: 1, stderr: /forbidden/ })
      t.same([await labelOf('stray'), await labelOf('lab-old')], [undefined, 'lab'])
      await client.delete(Tenant, { name: 'greedy' })

      const { uid } = (await client.get(Namespace, { name: 'default' })).metadata
      await namespace('owned', { ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: 'default', uid }] })
      t.match(await adopt('shop', 'owned', '--yes'), { code: 1, stderr: /still has an owner reference/ })

      await tenant('gitops', {}, { labels: { 'kustomize.toolkit.fluxcd.io/name': 'tenants' } })
      t.match(await adopt('gitops', 'spare', '--yes'), {
        code: 1,
        stdout: /in Flux Kustomization tenants:.*- name: gitops\n +- name: spare/s,
        stderr: /Git owns Tenant gitops/,
      })
    })

    await t.test("a deleted tenant's namespace changes hands only with --from, and is never deleted", async (t) => {
      await tenant('gone', { namespaces: [{ name: 'gone' }, { name: 'gone-data' }] })
      await cluster.garbageCollectorKnows(Tenant, ours('Tenant', 'probe', { namespaces: [] }))
      await client.delete(Tenant, { name: 'gone' })
      await until('the links to go', async () =>
        (await children(cluster)).every(({ object }) => controllerOf(object)?.name !== 'gone'),
      )
      await tenant('heir', { members: [member(DEV)], namespaces: [] })
      t.match(await adopt('heir', 'gone', '--yes'), { code: 1, stderr: /add --from gone/ })
      const moved = await adopt('heir', 'gone', '--from', 'gone', '--yes')
      t.equal(moved.code, 0, moved.stderr)
      t.equal(await labelOf('gone'), 'heir')
      t.ok(await client.find(RoleBinding, { name: 'leasehold-owner', namespace: 'gone' }))

      await tenant('gone', { namespaces: [], deletionPolicy: 'Delete' })
      t.match(await adopt('gone', '--yes'), { code: 0, stdout: /gone-data is not listed.*Delete would delete it/ })
      await cluster.quiet()
      t.notOk(isTerminating(await client.get(Namespace, { name: 'gone-data' })))
    })

    await t.test('what blocks a Tenant is named', async (t) => {
      await namespace('clash')
      const subjects = [{ kind: 'User', name: 'ops@example.com' }]
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' }
      const metadata = { name: 'leasehold-owner', namespace: 'clash' }
      await cluster.apply({ apiVersion: RoleBinding.apiVersion, kind: 'RoleBinding', metadata, roleRef, subjects })
      await tenant('blocked', { members: [member(DEV)], namespaces: [] })
      t.match(await adopt('blocked', 'clash', '--yes', '--timeout', '15s'), {
        code: 1,
        stderr: /Tenant blocked is not Ready: waiting for RoleBinding clash\/leasehold-owner/,
      })
    })

    await t.test('an interrupt leaves no scratch namespace', async (t) => {
      const env = { ...process.env, KUBECONFIG: cluster.kubeconfig }
      const command = spawn(process.execPath, [CLI, 'adopt', 'shop', 'legacy'], { env, stdio: 'ignore' })
      const exited = once(command, 'exit')
      for await (const all of watch(client, Namespace, { labelSelector: SCRATCH_LABEL })) {
        if ([...all.values()].some((each) => !isTerminating(each)) || command.exitCode !== null) break
      }
      command.kill('SIGINT')
      await exited
      t.same(await scratch(), [])
    })
  })
}
