import { FLEET_TENANT_LABEL } from '../../hooks/fleet/labels.ts'
import type { KubeObject } from '../sdk/objects.ts'

/** The tool that would undo an edit of this object's spec, as in `Flux Kustomization flux-system/tenants`. */
export function gitOwnerOf({ kind, metadata: { labels = {}, annotations = {} } }: KubeObject): string | undefined {
  const fleetTenant = labels[FLEET_TENANT_LABEL]
  if (fleetTenant && kind === 'Tenant') return `FleetTenant ${fleetTenant} on the hub`
  for (const [tool, kind] of Object.entries({ kustomize: 'Kustomization', helm: 'HelmRelease' })) {
    const [name, namespace] = ['name', 'namespace'].map((key) => labels[`${tool}.toolkit.fluxcd.io/${key}`])
    if (name) return `Flux ${kind} ${namespace ? `${namespace}/` : ''}${name}`
  }
  const tracked = annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] || labels['argocd.argoproj.io/instance']
  const release = annotations['meta.helm.sh/release-name']
  // Before version 3, Argo CD tracked by a label that Helm charts set too.
  const application = tracked || (!release && labels['app.kubernetes.io/instance'])
  return application ? `Argo CD application ${application}` : release && `Helm release ${release}`
}
