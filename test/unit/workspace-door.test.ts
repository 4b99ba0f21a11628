import t from 'tap'
import { doorOf, opensFor } from '../../hooks/workspace/index.ts'
import { named, rendered } from '../support/workspace-hook.ts'
import { tools } from '../support/workspaces.ts'

const gateway = { publicKeys: ['b'.repeat(43), 'a'.repeat(43)] }
const endpoints = [
  { name: 'web', targetPort: 3000, protocol: 'https', path: '//example.com/$(HOME)' },
  { name: 'admin', targetPort: 3001, exposure: 'internal' },
  { name: 'debug', targetPort: 5858, exposure: 'none' },
  { name: 'db', targetPort: 5432, protocol: 'tcp' },
]
const devfile = { components: [tools({ endpoints })] }
const doorIn = ({ pod }: any) => named(pod.spec.containers, 'leasehold-door')

t.test('a pod has a door only when its class has a gateway, and there is something to open', async (t) => {
  t.notOk(doorIn(rendered(devfile)))
  t.notOk(doorIn(rendered({}, { editor: 'ssh' }, { gateway })))
  t.ok(doorIn(rendered(devfile, { editor: 'none' }, { gateway })))
  t.notOk(doorIn(rendered({}, {}, { gateway })).volumeMounts)
  const taken = { components: [tools({ endpoints: [{ name: 'web', targetPort: 13339 }] })] }
  t.match(rendered(taken).message, /Leasehold uses this port/)
})

t.test("the gateway finds the door of a workspace's own running pod", async (t) => {
  const { pod: made } = rendered(devfile, {}, { gateway })
  const workspace = { apiVersion: '', kind: '', metadata: { name: 'app', uid: 'w' } }
  const metadata = { ...made.metadata, uid: 'p', ownerReferences: [{ uid: 'w', controller: true }] }
  const pod = { ...made, metadata, status: { phase: 'Running', podIP: '192.0.2.7' } }
  t.strictSame(doorOf(workspace, pod), {
    host: '192.0.2.7',
    port: 13339,
    audience: 'w/p',
    publicKeys: gateway.publicKeys.toSorted(),
    editor: { port: 13337, path: '/' },
    endpoints: [{ name: 'web', port: 3000, path: '/example.com/$(HOME)' }],
  })
  t.notMatch(doorIn({ pod }).env[0].value, '$')
  t.notOk(doorOf({ ...workspace, metadata: { name: 'app', uid: 'newer' } }, pod))
  t.notOk(doorOf(workspace, { ...pod, status: { ...pod.status, phase: 'Failed' } }))
  t.notOk(doorOf(workspace, { ...pod, metadata: { ...metadata, deletionTimestamp: '2027-03-01T09:00:00Z' } }))
})

t.test('sharing asks for no restart', async (t) => {
  const owned = { owner: 'dev@example.com' }
  const shared = { ...owned, sharedWith: [{ kind: 'Group', name: 'payments' }] }
  t.strictSame(rendered(devfile, shared, { gateway }).pod, rendered(devfile, owned, { gateway }).pod)
})

t.test('a workspace opens for its owner and those that it is shared with', async (t) => {
  const sharedWith: any = [
    { kind: 'User', name: 'guest' },
    { kind: 'Group', name: 'team' },
  ]
  const opens = (spec: object, username: string, ...groups: string[]) => opensFor({ spec }, { username, groups })
  const spec = { owner: 'dev', sharedWith }
  t.same([opens(spec, 'dev'), opens(spec, 'guest'), opens(spec, 'other', 'team')], [true, true, true])
  t.same([opens(spec, 'Dev'), opens(spec, 'team'), opens(spec, 'other', 'guest', 'dev')], [false, false, false])
  t.same([opens({}, 'dev'), opens({}, ''), opens({ sharedWith }, 'guest')], [false, false, true])
})
