import { join } from 'node:path'
import fc from 'fast-check'
import {
  canonicalQuantity,
  compareQuantities,
  LAST_APPLIED,
  LimitRange,
  Namespace,
  NetworkPolicy,
  ResourceQuota,
  RoleBinding,
} from 'leasehold/sdk'
import t from 'tap'
import { Tenant, tenantHook } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace, workspaceHook } from '../../hooks/workspace/index.ts'
import { quantityText } from '../support/arbitraries.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { ROOT, until } from '../support/programs.ts'
import {
  binding,
  create,
  editTenant,
  GUARDS,
  guarded,
  hasAccess,
  losesAccess,
  OWNER,
  object,
  readyTenant,
  tenant,
  tier,
  tryCreate,
  user,
  verdict,
} from '../support/tenants.ts'

for (const strategy of STRATEGIES) {
  t.test(`a Tenant's life under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { client, kubectl } = cluster

    await t.test('both examples reach Ready, and then nothing is written', async (t) => {
      const succeeds = async (...args: string[]) => t.match(await kubectl(args), { code: 0 }, `kubectl ${args[0]}`)
      await succeeds('apply', '-f', join(ROOT, 'manifests/examples/tenant.yaml'))
      await succeeds('wait', '--for=condition=Ready', '--timeout=90s', 'tenant/payments')
      await succeeds('apply', '-f', join(ROOT, 'manifests/examples/workspace.yaml'))
      const [{ metadata: workspace }] = (await client.list(Workspace)) as any[]
      await cluster.markReady(workspace)
      await succeeds(
        'wait',
        '--for=condition=Ready',
        '--timeout=90s',
        '-n',
        workspace.namespace,
        `workspace/${workspace.name}`,
      )
      t.match(
        (await kubectl(['explain', 'tenant.spec.deletionPolicy'])).stdout,
        /ENUM:\s+Retain\s+Delete.*deletes a namespace/s,
      )
      t.match(
        (await kubectl(['explain', 'workspace.spec.started'])).stdout,
        /FIELD: started <boolean>\s+DESCRIPTION:\s+\w/,
      )
      t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'payments' }), [])
      t.same(await cluster.writesDuringResyncs(workspaceHook, workspace), [])
      t.match((await kubectl(['get', 'tenants'])).stdout, /payments +default +\d+m\/16 +\d+[MG]i\/32Gi +1\/100 +True/)
    })

    await t.test('amounts that the API server would rewrite cause no writes either', async (t) => {
      const limits = { default: { cpu: '1000m' }, min: { cpu: '0.01' }, max: { memory: '1.5Gi' } }
      const network = { deniedEgressCidrs: [], ingressCidrs: ['192.0.2.0/24'] }
      await cluster.apply(tier('odd', { limits, network, quota: { cpu: '0.5', memory: '1024Mi', pods: '1e3' } }))
      const namespaces = [{ name: 'odd-a' }, { name: 'odd-b' }, { name: 'odd-c', quota: { 'count/jobs.batch': 5 } }]
      await readyTenant(cluster, tenant('odd', { tier: 'odd', namespaces }))
      t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'odd' }, 3), [])
    })

    await t.test('the API server stores our quantities unchanged, and reads them as we do', async (t) => {
      const storedAs = async (amounts: string[]) => {
        const limits = amounts.map((cpu, index) => ({ type: `example.com/t${index}`, max: { cpu } }))
        const range = object('v1', 'LimitRange', 'default', { spec: { limits } })
        return (await client.create(LimitRange, range, { dryRun: true })).spec?.limits.map(
          ({ max }) => max?.cpu,
        ) as string[]
      }
      const given = fc
        .sample(quantityText, { seed: 1, numRuns: 500 })
        .filter((text) => compareQuantities(text, '7Ei') < 0)
      const canonical = given.map(canonicalQuantity)
      t.strictSame(await storedAs(canonical), canonical)
      const theirs = await storedAs(given)
      t.same(
        given.filter((text, index) => compareQuantities(text, theirs[index] as string) !== 0),
        [],
      )
    })

    await t.test('a deleted or edited guard is put back', async (t) => {
      await readyTenant(cluster, tenant('repair'))
      const ref = { name: 'leasehold', namespace: 'repair' }
      const restored = async (
        what: string,
        kind: any,
        at: any,
        damage: () => Promise<unknown>,
        read = (o: any) => o.spec,
      ) => {
        const before = JSON.stringify(read(await client.get(kind, at)))
        await damage()
        await t.resolves(
          until(what, async () => JSON.stringify(read(await client.get(kind, at))) === before),
          what,
        )
      }
      for (const kind of GUARDS) await restored(`a deleted ${kind.kind}`, kind, ref, () => client.delete(kind, ref))
      const edits: [any, object][] = [
        [ResourceQuota, { hard: { pods: '9999' } }],
        [ResourceQuota, { hard: { 'requests.cpu': null } }],
        [LimitRange, { limits: [{ type: 'Container', default: { memory: '1Ti' } }] }],
        [NetworkPolicy, { ingress: [{}] }],
        [NetworkPolicy, { podSelector: { matchLabels: { no: 'pod' } } }],
      ]
      for (const [kind, spec] of edits)
        await restored(JSON.stringify(spec), kind, ref, () => client.patch(kind, ref, { spec }))
      const labels = { 'pod-security.kubernetes.io/enforce': 'privileged', 'leasehold.dev/tier': null }
      const at = { name: 'repair' }
      await restored(
        'namespace labels',
        Namespace,
        at,
        () => client.patch(Namespace, at, { metadata: { labels } }),
        (o) => o.metadata.labels,
      )
      const owners = { name: 'leasehold-owner', namespace: 'repair' }
      const intrusion = [{ op: 'add', path: '/subjects/-', value: { kind: 'User', name: 'intruder@example.com' } }]
      await restored(
        'an added subject',
        RoleBinding,
        owners,
        () => client.patch(RoleBinding, owners, intrusion),
        (o) => o.subjects,
      )
      const unlabel = { metadata: { labels: { 'leasehold.dev/tenant': null } } }
      t.match(await verdict(client.patch(NetworkPolicy, ref, unlabel)), /only once, and while, it is labelled/)
    })

    await t.test('a foreign namespace gives nothing, and status names it', async (t) => {
      const before = await create(client, object('v1', 'Namespace', undefined, { metadata: { name: 'foreign' } }))
      await client.create(
        Tenant,
        tenant('grab', { namespaces: [{ name: 'foreign' }, { name: 'repair' }, { name: 'grab' }] }),
      )
      await until('the cause', async () => {
        const { status } = await cluster.reaches(Tenant, { name: 'grab' }, 'WaitingForChildren')
        return /^waiting for Namespace foreign, Namespace repair\. .*never taken over/.test(
          status.conditions[0].message,
        )
      })
      t.ok(await hasAccess(cluster, OWNER, 'grab'), 'its other namespace works')
      t.same(await client.get(Namespace, { name: 'foreign' }), before)
      for (const kind of [...GUARDS, RoleBinding]) t.same(await client.list<any>(kind, { namespace: 'foreign' }), [])
      t.notOk(await hasAccess(cluster, OWNER, 'foreign'))

      await editTenant(cluster, 'grab', { deletionPolicy: 'Delete' }, 'WaitingForChildren')
      await client.delete(Tenant, { name: 'grab' })
      await cluster.gone(Tenant, { name: 'grab' })
      t.same(await client.get(Namespace, { name: 'foreign' }), before, 'deleting the Tenant leaves it alone')
      const { metadata } = await client.get(Namespace, { name: 'repair' })
      t.match(
        metadata,
        { deletionTimestamp: undefined, labels: { 'leasehold.dev/tenant': /^repair$/ } },
        "and the other tenant's too (multi-tenancy #797)",
      )
    })

    await t.test('stalling and recovering loses no field, and revocation goes on', async (t) => {
      await cluster.apply(tier('fickle'))
      const members = [user(OWNER), user('leaver@example.com'), user('alone@example.com', 'developer')]
      const { metadata } = await readyTenant(
        cluster,
        tenant('stall', { tier: 'fickle', members, namespaceLabels: { team: 'a' } }),
      )
      const theirs = { metadata: { labels: { theirs: 'label' }, annotations: { theirs: 'annotation' } } }
      await client.patch(Namespace, { name: 'stall' }, theirs)
      for (const kind of GUARDS) await client.patch<any>(kind, { name: 'leasehold', namespace: 'stall' }, theirs)
      await cluster.quiet()
      const before = await guarded(cluster, 'stall')

      await client.delete(Tier, { name: 'fickle' })
      const { status } = await cluster.reaches(Tenant, { name: 'stall' }, 'TierNotFound')
      t.match(status.conditions[1], {
        type: 'Stalled',
        status: 'True',
        message: 'spec.tier: Tier "fickle" does not exist',
      })
      t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'stall' }, 3), [], 'holding writes nothing')
      t.same(await guarded(cluster, 'stall'), before)

      const leaver = cluster.as('leaver@example.com')
      const owner = {
        apiVersion: Tenant.apiVersion,
        kind: 'Tenant',
        name: 'stall',
        uid: metadata.uid,
        controller: true,
      }
      const marks = { 'controller-uid': metadata.uid, 'leasehold.dev/tenant': 'stall' }
      const forge = (fields: object) =>
        tryCreate(leaver, binding('stall', [{ kind: 'ServiceAccount', name: 'default' }], fields))
      t.match(await forge({ labels: { 'controller-uid': metadata.uid } }), /controller-uid is reserved/)
      t.match(
        await forge({ labels: { 'leasehold.dev/tenant': 'stall' } }),
        /only administrators may set or change the label/,
      )
      t.match(await forge({ ownerReferences: [owner] }), /only administrators may change the owner references/)
      t.equal(await forge({}), 'admitted')

      // What a member could have planted while the policies were missing.
      const planted = binding(
        'foreign',
        [user('leaver@example.com')].map(({ kind, name }) => ({ kind, name })),
        { name: 'planted' },
        'leasehold-owner',
      )
      const annotations = { [LAST_APPLIED]: JSON.stringify(planted) }
      const subjects = planted.subjects
      await create(
        client,
        binding('stall', subjects, { name: 'stray', labels: { 'controller-uid': metadata.uid } }, 'admin'),
      )
      await create(client, binding('stall', subjects, { name: 'forged', labels: marks, annotations }, 'admin'))
      await create(
        client,
        binding(
          'default',
          subjects,
          { name: 'leasehold-owner', labels: { ...marks, 'leasehold.dev/role': 'owner' }, annotations },
          'leasehold-owner',
        ),
      )
      const strayPolicy = object('networking.k8s.io/v1', 'NetworkPolicy', 'default', {
        metadata: { labels: { 'controller-uid': metadata.uid }, annotations },
        spec: { podSelector: { matchLabels: { app: 'x' } }, policyTypes: ['Ingress'] },
      })
      await create(client, strayPolicy)

      await editTenant(cluster, 'stall', { members: [user(OWNER), user('newcomer@example.com')] }, 'TierNotFound')
      for (const namespace of ['stall', 'default', 'foreign'])
        await t.resolves(losesAccess(cluster, 'leaver@example.com', namespace))
      await t.resolves(losesAccess(cluster, 'alone@example.com', 'stall'), "a role's last member too")
      t.ok(await hasAccess(cluster, OWNER, 'stall'), 'the others keep theirs')
      t.notOk(await hasAccess(cluster, 'newcomer@example.com', 'stall'), 'a grant waits')
      t.same(
        (await client.get(NetworkPolicy, strayPolicy.metadata)).spec,
        strayPolicy.spec,
        'a stray guard is left as it is',
      )

      await cluster.apply(tier('fickle'))
      await cluster.reaches(Tenant, { name: 'stall' })
      t.same(await guarded(cluster, 'stall'), before)
      t.ok(await hasAccess(cluster, 'newcomer@example.com', 'stall'))
    })

    await t.test('namesakes of different kinds are granted and revoked apart', async (t) => {
      const [person, group] = [user('ops'), { kind: 'Group', name: 'ops', role: 'owner' }]
      await readyTenant(cluster, tenant('namesakes', { members: [person] }))
      await editTenant(cluster, 'namesakes', { members: [person, group] })
      await t.resolves(
        until(
          'both',
          async () => (await hasAccess(cluster, 'ops', 'namesakes')) && hasAccess(cluster, 'x', 'namesakes', ['ops']),
        ),
      )
      await editTenant(cluster, 'namesakes', { members: [group] })
      await t.resolves(losesAccess(cluster, 'ops', 'namesakes'))
      t.ok(await hasAccess(cluster, 'x', 'namesakes', ['ops']))
    })

    await t.test(
      "labels leave with the spec, other people's stay, and tracking labels are never copied (Capsule #465, #985, #1621; HNC #321)",
      async (t) => {
        const tracking = { 'app.kubernetes.io/instance': 'tenants', 'kustomize.toolkit.fluxcd.io/name': 'tenants' }
        const spec = { namespaceLabels: { team: 'a', cost: '1', ...tracking }, namespaceAnnotations: { note: 'x' } }
        const annotations = { 'argocd.argoproj.io/tracking-id': 'tenants:leasehold.dev/Tenant:/labels' }
        const { status } = await readyTenant(cluster, tenant('labels', spec, { labels: tracking, annotations }))
        t.equal(status.warnings.length, 2)
        t.notMatch(JSON.stringify(await guarded(cluster, 'labels')), /argocd|fluxcd|app\.kubernetes\.io\/(?!name)/)
        const theirs = { metadata: { labels: { theirs: 'label' }, annotations: { theirs: 'annotation' } } }
        const quota = { name: 'leasehold', namespace: 'labels' }
        await client.patch(Namespace, { name: 'labels' }, theirs)
        await client.patch(ResourceQuota, quota, theirs)
        await editTenant(cluster, 'labels', {
          namespaceLabels: { cost: null },
          namespaceAnnotations: null,
          quota: { pods: 7 },
        })
        const { metadata } = await client.get(Namespace, { name: 'labels' })
        t.match(metadata, {
          labels: { team: 'a', cost: undefined, theirs: 'label' },
          annotations: { note: undefined, theirs: 'annotation' },
        })
        t.match(
          await client.get(ResourceQuota, quota),
          { ...theirs, spec: { hard: { pods: /^7$/ } } },
          'also after a reservation came and went',
        )
        t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'labels' }, 2), [])
      },
    )

    await t.test('no child is made while a policy is missing', async (t) => {
      const name = 'leasehold-tenant-no-takeover'
      const saved = JSON.parse((await kubectl(['get', 'validatingadmissionpolicybinding', name, '-o', 'json'])).stdout)
      await kubectl(['delete', 'validatingadmissionpolicybinding', name])
      await cluster.reaches(Tenant, { name: 'labels' }, 'WaitingForPolicies')
      await client.create(Tenant, tenant('early'))
      const { status } = await cluster.reaches(Tenant, { name: 'early' }, 'WaitingForPolicies')
      t.match(status.conditions[0].message, name)
      t.notOk(await client.find(Namespace, { name: 'early' }))
      await cluster.apply({ ...saved, metadata: { name } })
      await cluster.reaches(Tenant, { name: 'early' })
    })
  })
}
