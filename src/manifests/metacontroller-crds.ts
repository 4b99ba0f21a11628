import type { KubeObject } from 'leasehold/sdk'

function openCrd(kind: string, scope: string): KubeObject & { spec: object } {
  const singular = kind.toLowerCase()
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${singular}s.metacontroller.k8s.io`,
      // The API server requires this of every group that ends in k8s.io.
      annotations: { 'api-approved.kubernetes.io': 'unapproved, request not yet submitted' },
    },
    spec: {
      group: 'metacontroller.k8s.io',
      names: { kind, plural: `${singular}s`, singular },
      scope,
      versions: [
        {
          name: 'v1alpha1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  }
}

/** Just enough for the bundled Metacontroller to start. Its objects here are all generated, so they need no schema. */
export const metacontrollerCrds = [
  openCrd('CompositeController', 'Cluster'),
  openCrd('DecoratorController', 'Cluster'),
  openCrd('ControllerRevision', 'Namespaced'),
]
