import { Pod } from 'leasehold/sdk'
import t from 'tap'
import { passOn } from '../../src/companion/owners.ts'

const service = { apiVersion: 'v1', kind: 'Service', name: 'vc', uid: 's' }
const settings: any = { service, binding: { kind: 'RoleBinding', name: 'leasehold-vc', uid: 'b' } }
const copy = (name: string): any => ({ metadata: { name, uid: name, ownerReferences: [service] } })

function hostThatRefuses(refused?: string) {
  const patched: string[] = []
  const patch = async (_kind: unknown, { name }: any) => {
    if (name === refused) throw new Error(`${name} is refused`)
    patched.push(name)
  }
  return { patched, host: { patch } as any }
}

t.test('a burst of pods costs one request each, though the watch lags', async (t) => {
  const { patched, host } = hostThatRefuses()
  const seen: any[] = []
  for (let index = 0; index < 100; index++) {
    seen.push(copy(`pod-${index}`))
    await passOn(host, settings, Pod, seen)
  }
  t.equal(patched.length, 100)
})

t.test('a pod that is refused holds up no other, and is tried again', async (t) => {
  const seen = ['a', 'b', 'c'].map(copy)
  const [first, second] = [hostThatRefuses('a'), hostThatRefuses()]
  await t.rejects(passOn(first.host, settings, Pod, seen), /a is refused/)
  await passOn(second.host, settings, Pod, seen)
  t.same([first.patched, second.patched], [['b', 'c'], ['a']])
})
