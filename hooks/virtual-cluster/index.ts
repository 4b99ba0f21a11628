import { defineHook, NetworkPolicy, PersistentVolumeClaim, Pod, RoleBinding } from 'leasehold/sdk'
import { CONTROL_PLANE_ROLE, roles, SETUP_ROLE } from './access.ts'
import { VirtualClusterClass } from './class.ts'
import { Service } from './layout.ts'
import { settledStatus } from './pods.ts'
import { policies } from './policies.ts'
import { reasons } from './reasons.ts'
import { type VirtualCluster as VirtualClusterObject, VirtualClusterSpec, VirtualClusterStatus } from './schema.ts'
import { finalize, sync } from './sync.ts'

export { dataVersion, minorOf } from './claim.ts'
export { VirtualClusterClass } from './class.ts'
export * from './layout.ts'
export type { VirtualClusterSpec } from './schema.ts'

const minor = (version: string) => `int(${version}.substring(2))`
const [WANTED, EARLIER, REACHED] = ['self.spec', 'oldSelf.spec', 'oldSelf.status'].map((of) => minor(`${of}.version`))
// These answer at once. Status can be lost, so the hook keeps the same rule from the claim.
const UNJUDGED = 'self.spec.version == oldSelf.spec.version || !has(oldSelf.status) || !has(oldSelf.status.version)'

export const virtualClusterHook = defineHook({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'VirtualCluster',
  plural: 'virtualclusters',
  shortNames: ['vc'],
  namespaced: true,
  optional: true,
  description: "A Kubernetes control plane of one's own, whose workloads run in this namespace and under its Tier.",
  spec: VirtualClusterSpec,
  status: VirtualClusterStatus,
  example: { version: '1.34' },
  rules: [
    { rule: `${UNJUDGED} || ${WANTED} >= ${REACHED}`, message: 'spec.version: a downgrade is refused' },
    {
      rule: `${UNJUDGED} || ${WANTED} <= ${EARLIER} + 1 || ${WANTED} <= ${REACHED} + 1`,
      message: 'spec.version: upgrade one minor version at a time',
    },
  ],
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Version', jsonPath: '.status.version' },
    { name: 'Instance', jsonPath: '.status.instance', wide: true },
  ],
  children: [
    { kind: PersistentVolumeClaim, keep: true, relinkable: true },
    // In a foreground delete it would go, with all that it owns, while vCluster still runs.
    { kind: Service, keep: true, relinkable: true },
    { kind: NetworkPolicy },
    // Not marked as a grant: a stall must hold it, since the workloads' pods go with it.
    { kind: RoleBinding },
    { kind: { ...Pod, settledStatus }, update: 'OnDelete' },
  ],
  related: [{ kind: VirtualClusterClass, select: ({ spec }) => ({ names: [spec.class] }) }],
  rights: [
    {
      apiGroups: ['rbac.authorization.k8s.io'],
      resources: ['clusterroles'],
      resourceNames: [CONTROL_PLANE_ROLE, SETUP_ROLE],
      verbs: ['bind'],
    },
  ],
  policies,
  installs: roles,
  reasons,
  sync,
  finalize,
})

export type VirtualCluster = VirtualClusterObject
export const VirtualCluster = virtualClusterHook.parent
