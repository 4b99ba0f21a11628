import type { Container, PodSpec, Toleration } from 'kubernetes-types/core/v1.js'
import { build, Namespace, PriorityClass } from 'leasehold/sdk'

/** No Tenant owns it, so no tenant's quota pays for placeholders. */
export const HEADROOM_NAMESPACE = 'leasehold-headroom'
const PRIORITY_CLASS = 'leasehold-headroom'
/** The lowest for which Cluster Autoscaler adds and keeps nodes, unless its cutoff is changed. */
export const PRIORITY = -10

export const installs = [
  build(Namespace, {
    metadata: { name: HEADROOM_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  }),
  build(PriorityClass, {
    metadata: { name: PRIORITY_CLASS },
    description: 'Placeholders, which give way to every other pod.',
    value: PRIORITY,
    preemptionPolicy: 'Never',
  }),
]

export const LOCKED_DOWN: Container['securityContext'] = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
}

/** The API server drops empty fields, and dynamic-apply would write them again on every sync. */
const asStored = (toleration: Toleration): Toleration =>
  Object.fromEntries(Object.entries(toleration).filter(([, value]) => value !== ''))

/** What placeholders and pre-pull pods share: they go where the workspace would, have no rights, and end at once. */
export function podBase(
  { nodeSelector = {}, tolerations = [] }: PodSpec,
  secrets: string[],
): Omit<PodSpec, 'containers'> {
  return {
    ...(Object.keys(nodeSelector).length > 0 && { nodeSelector }),
    ...(tolerations.length > 0 && { tolerations: tolerations.map(asStored) }),
    ...(secrets.length > 0 && { imagePullSecrets: [...new Set(secrets)].sort().map((name) => ({ name })) }),
    priorityClassName: PRIORITY_CLASS,
    terminationGracePeriodSeconds: 0,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 65535,
      runAsGroup: 65535,
      seccompProfile: { type: 'RuntimeDefault' },
    },
  }
}
