import { build, digest, merged, typeOf } from 'leasehold/sdk'
import { Tenant } from '../../tenant/index.ts'
import { EXECUTOR, FIELD_MANAGER, FLEET_TENANT_LABEL, REVISION_ANNOTATION } from '../labels.ts'
import { ManifestWork } from '../ocm.ts'
import type { TenantPlacement } from './schema.ts'

const READY = '.status.conditions[?(@.type=="Ready")]'

/** Nothing that follows the tenant's pods, since each change costs three writes on the hub. */
const FEEDBACK = {
  revision: `.metadata.annotations.${REVISION_ANNOTATION.replace('.', '\\.')}`,
  generation: '.metadata.generation',
  observedGeneration: `${READY}.observedGeneration`,
  ready: `${READY}.status`,
  reason: `${READY}.reason`,
  message: `${READY}.message`,
  stalled: '.status.conditions[?(@.type=="Stalled")].status',
  warning: '.status.warnings[*]',
}
export type Feedback = Partial<Record<keyof typeof FEEDBACK, string | number>>

// OCM's defaults are written out, because dynamic-apply would otherwise remove them on every sync.
const CONFIG = {
  updateStrategy: { type: 'ServerSideApply', serverSideApply: { force: true, fieldManager: FIELD_MANAGER } },
  feedbackRules: [{ type: 'JSONPaths', jsonPaths: Object.entries(FEEDBACK).map(([name, path]) => ({ name, path })) }],
  feedbackScrapeType: 'Watch',
}

export function workName(tenant: string): string {
  return `leasehold-${tenant}`
}

export function revisionOf({ spec }: TenantPlacement): string {
  return digest(spec.template)
}

function work(placement: TenantPlacement, cluster: string, withdraw: boolean): ManifestWork {
  const { name } = placement.metadata
  const template: { metadata?: { labels?: Record<string, string> }; spec?: object } = JSON.parse(
    placement.spec.template,
  )
  const tenant = merged(typeOf(Tenant), {
    metadata: {
      name,
      labels: merged(template.metadata?.labels, { [FLEET_TENANT_LABEL]: name }),
      annotations: { [REVISION_ANNOTATION]: revisionOf(placement) },
    },
    spec: merged(template.spec, withdraw ? { deletionPolicy: 'Retain', members: [] } : { deletionPolicy: 'Retain' }),
  })
  const resourceIdentifier = { group: 'leasehold.dev', resource: Tenant.plural, name }
  return build(ManifestWork, {
    metadata: { name: workName(name), namespace: cluster },
    spec: {
      workload: { manifests: [tenant] },
      deleteOption: { propagationPolicy: withdraw ? 'Foreground' : 'Orphan' },
      manifestConfigs: [merged(CONFIG, { resourceIdentifier })],
      // Even an agent that may do anything then refuses, on a member that lacks the policy against takeover.
      executor: { subject: { type: 'ServiceAccount', serviceAccount: EXECUTOR } },
    },
  })
}

/** Carries the Tenant. Whatever becomes of this work, or of the hub, the Tenant stays on the member. */
export function delivery(placement: TenantPlacement, cluster: string): ManifestWork {
  return work(placement, cluster, false)
}

/** Removes the Tenant's members. Once the agent has applied this, deleting it deletes the Tenant. */
export function withdrawal(placement: TenantPlacement, cluster: string): ManifestWork {
  return work(placement, cluster, true)
}

export function isWithdrawal({ spec }: ManifestWork): boolean {
  return spec.deleteOption?.propagationPolicy === 'Foreground'
}
