import { Pod } from 'leasehold/sdk'
import { type Client, pathOf, type Ref } from '../../src/client/index.ts'
import { until } from './programs.ts'

/** Every door has the same port, so each stands on a loopback address of its own. */
export const loopbackAddress = () => `127.${[1, 2, 3].map(() => 1 + Math.floor(Math.random() * 250)).join('.')}`

/** Does the kubelet's part on a control plane: gives a pod its address. */
export async function giveAddress(client: Client, ref: Ref, podIP: string) {
  await until(`Pod ${ref.name}`, () => client.find(Pod, ref))
  const body = { status: { phase: 'Running', podIP, podIPs: [{ ip: podIP }] } }
  const path = `${pathOf(Pod, ref)}/status`
  return client.request<Pod>({ method: 'PATCH', path, body, contentType: 'application/merge-patch+json' })
}
