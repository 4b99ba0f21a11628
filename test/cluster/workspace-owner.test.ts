import { dirname } from 'node:path'
import t from 'tap'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { leasehold, until } from '../support/programs.ts'
import { projectFolder } from '../support/projects.ts'
import { API_VERSION, workspaceOf } from '../support/workspaces.ts'

const [DEV, MATE] = ['dev@example.com', 'mate@example.com']
const namespace = 'team'
const user = (name: string) => ({ kind: 'User', name })

t.test('owners and sharing', needsCluster(), async (t) => {
  const cluster = await startCluster({ users: { [DEV]: [], [MATE]: [] } })
  t.teardown(cluster.stop)
  const members = [
    { ...user(DEV), role: 'developer' },
    { ...user(MATE), role: 'owner' },
  ]
  await cluster.apply({ apiVersion: API_VERSION, kind: 'Tenant', metadata: { name: namespace }, spec: { members } })
  await cluster.reaches(Tenant, { name: namespace })
  const [admin, dev, mate] = [cluster.client, cluster.as(DEV), cluster.as(MATE)]
  const make = (client: any, name: string, spec: object, options?: object) =>
    client.create(Workspace, workspaceOf(name, { started: false, ...spec }, namespace), options)
  const edit = (client: any, name: string, spec: object) => client.patch(Workspace, { name, namespace }, { spec })
  for (const client of [dev, mate]) await until('the roles', () => make(client, 'trial', {}, { dryRun: true }))
  await until('the policy', () =>
    make(dev, 'trial', { owner: MATE }, { dryRun: true }).then(
      () => false,
      ({ message }) => /would belong to/.test(message),
    ),
  )

  await t.test('the owner is the creator, or an administrator chose, and is fixed', async (t) => {
    await t.rejects(make(mate, 'forged', { owner: DEV }), /would belong to dev@example.com, and you are mate@/)
    await make(dev, 'own', { owner: DEV })
    await make(admin, 'assigned', { owner: DEV })
    await make(dev, 'nobodys', {})
    for (const client of [admin, dev, mate]) {
      await t.rejects(edit(client, 'own', { owner: MATE }), /fixed at creation/)
      await t.rejects(edit(client, 'own', { owner: null }), /fixed at creation/)
      await t.rejects(edit(client, 'nobodys', { owner: MATE }), /fixed at creation/)
    }
    await cluster.reaches(Workspace, { name: 'own', namespace }, 'Stopped')
  })

  await t.test('only the owner or an administrator adds people, and any editor removes them', async (t) => {
    const group = { kind: 'Group', name: 'guest' }
    await t.rejects(edit(mate, 'own', { sharedWith: [user(MATE)] }), /only its owner, dev@example.com/)
    await t.resolves(edit(dev, 'own', { sharedWith: [user(MATE), user('guest')] }))
    await t.rejects(edit(mate, 'own', { sharedWith: [user(MATE), group] }), /only its owner/)
    await t.resolves(edit(mate, 'own', { storage: '11Gi', sharedWith: [user('guest')] }))
    await t.resolves(edit(admin, 'own', { sharedWith: [group] }))
    await t.resolves(edit(mate, 'nobodys', { sharedWith: [user(MATE)] }))
  })

  await t.test('up, share and restore', async (t) => {
    const folder = projectFolder(t, { 'devfile.yaml': 'schemaVersion: 2.2.2\nmetadata: {name: app}\n' })
    const cli = (name: string, ...args: string[]) =>
      leasehold([...args, '-n', namespace], { env: { HOME: dirname(folder), KUBECONFIG: cluster.kubeconfigs[name] } })
    const up = (name: string, ...flags: string[]) => cli(name, 'up', `${folder}/devfile.yaml`, '--no-wait', ...flags)
    const { metadata, spec } = JSON.parse((await up(DEV, '-o', 'json')).stdout)
    const { name } = metadata
    const specNow = async () => (await admin.get(Workspace, metadata)).spec
    t.equal(spec.owner, DEV)
    t.match(await up(MATE), { code: 1, stderr: /belongs to dev@example.com. Choose a name/ })
    t.match(await up(MATE, '--name', name), { code: 0, stderr: /exists already/ })

    t.match(await cli(MATE, 'share', name, MATE), { code: 1, stderr: /only its owner/ })
    t.match(await cli(DEV, 'share', name, 'guest', '--dry-run'), { code: 0, stdout: /User +guest/ })
    t.match(await cli(DEV, 'share', name, MATE, MATE, '--group', 'qa'), { stdout: /Owner +dev@.*mate@.*Group +qa/s })
    t.match(await cli(DEV, 'share', name, 'qa', '--remove'), { code: 1, stderr: /not shared with the user qa/ })
    t.match(await cli(DEV, 'share', name, '--group', 'qa', '--remove'), { code: 0 })
    t.same((await specNow()).sharedWith, [user(MATE)])

    await cluster.markReady(metadata)
    await cluster.reaches(Workspace, metadata)
    t.match(await cli(MATE, 'delete', name), { code: 0 })
    t.match(await cli(MATE, 'restore', name), { code: 1, stderr: /only its owner or an administrator/ })
    t.match(await up(MATE), { code: 1, stderr: /deleted workspace .* belongs to dev@example.com/ })
    t.match(await cli(DEV, 'restore', name), { code: 0 })
    t.has(await specNow(), { owner: DEV, sharedWith: [user(MATE)] })
  })
})
