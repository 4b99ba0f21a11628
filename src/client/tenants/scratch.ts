import { randomBytes } from 'node:crypto'
import { isTerminating, type Metadata, Namespace, typeOf } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { watchOne } from '../watch.ts'
import { inParallel } from './collections.ts'
import { ServiceAccount } from './kinds.ts'

export const SCRATCH_LABEL = 'leasehold.dev/trial'
const ABANDONED_AFTER_MS = 3_600_000

function remove(client: Client, { metadata }: Namespace): Promise<boolean> {
  return client.delete(Namespace, metadata, { preconditions: { uid: metadata.uid } })
}

/** Deletes the scratch namespaces of commands that were killed. */
export async function sweepScratch(client: Client): Promise<void> {
  const abandoned = (await client.list(Namespace, { labelSelector: SCRATCH_LABEL })).filter(
    (namespace) =>
      namespace.metadata.name.startsWith('leasehold-trial-') &&
      !isTerminating(namespace) &&
      Date.now() - Date.parse(namespace.metadata.creationTimestamp ?? '') > ABANDONED_AFTER_MS,
  )
  await inParallel(abandoned, (namespace) => remove(client, namespace))
}

/** An empty namespace that nobody is bound to, for as long as `work` runs. */
export async function withScratch<T>(
  client: Client,
  { labels, annotations }: Partial<Metadata>,
  signal: AbortSignal,
  work: (namespace: string) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted()
  const name = `leasehold-trial-${randomBytes(5).toString('hex')}`
  // A refusal by the cluster's default Pod Security level would hide every warning. No pod is ever stored here.
  const own = { [SCRATCH_LABEL]: 'true', 'pod-security.kubernetes.io/enforce': 'privileged' }
  const metadata = { name, labels: { ...labels, ...own }, annotations }
  const created = await client.create(Namespace, { ...typeOf(Namespace), metadata })
  try {
    for await (const account of watchOne(client, ServiceAccount, { name: 'default', namespace: name }, signal)) {
      if (account) break
    }
    signal.throwIfAborted()
    return await work(name)
  } finally {
    await remove(client, created)
  }
}
