import { build, canonicalQuantity, ResourceQuota } from 'leasehold/sdk'
import { RUNNING_QUOTA_NAME } from './labels.ts'

/**
 * A quota cannot select by label. The scope `Terminating` means pods that have `activeDeadlineSeconds`: the Workspace
 * hook gives every pod one, and the API server lets nobody take it off.
 */
export function runningWorkspacesQuota(namespace: string, most: number): ResourceQuota {
  const spec = { hard: { pods: canonicalQuantity(most) }, scopes: ['Terminating'] }
  return build(ResourceQuota, { metadata: { name: RUNNING_QUOTA_NAME, namespace }, spec })
}
