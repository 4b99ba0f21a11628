import type { ClassSpec, Release } from './class.ts'
import { API_PORT, workloadAccountOf } from './layout.ts'
import type { VirtualClusterSpec } from './schema.ts'

const ON = { enabled: true }
/** There is only one, and a lease would delay each start and end it whenever the database is slow. */
const controllerManager = { enabled: true, extraArgs: ['--leader-elect=false'] }

function imageParts(image: string) {
  const [, registry, repository, tag] = /^([^/]+)\/(.+):(.+)$/.exec(image) ?? []
  return { registry, repository, tag }
}

/** vCluster refuses unknown keys and fills in none of its chart's defaults, so whatever is not named here is off. */
export function vclusterConfig(
  spec: VirtualClusterSpec,
  instance: string,
  release: Release,
  { shellImage }: ClassSpec,
) {
  const { sync, nodePool } = spec
  const small = { requests: { cpu: '20m', memory: '64Mi' }, limits: { memory: '170Mi' } }
  return {
    telemetry: { enabled: false },
    // Pods of Jobs have the label controller-uid, which admission allows only with an owner.
    experimental: { syncSettings: { setOwner: true } },
    controlPlane: {
      distro: { k8s: { enabled: true, apiServer: ON, controllerManager } },
      backingStore: { database: { embedded: ON } },
      proxy: { bindAddress: '0.0.0.0', port: API_PORT },
      statefulSet: { highAvailability: { replicas: 1 } },
      advanced: { workloadServiceAccount: { name: workloadAccountOf(instance) } },
      coredns: {
        enabled: true,
        security: { podSecurityContext: { seccompProfile: { type: 'RuntimeDefault' } } },
        service: { spec: { type: 'ClusterIP' } },
        deployment: { replicas: 1, image: release.dnsImage, resources: small, pods: { labels: spec.podLabels } },
      },
    },
    networking: { advanced: { clusterDomain: 'cluster.local', proxyKubelets: { byHostname: true } } },
    sync: {
      toHost: {
        pods: {
          enabled: true,
          // Otherwise each pod's token is an annotation, which the tenant's viewers can read.
          useSecretsForSATokens: true,
          runtimeClassName: spec.runtimeClassName,
          priorityClassName: spec.priorityClassName,
          enforceTolerations: nodePool?.tolerations,
          rewriteHosts: { enabled: true, initContainer: { image: imageParts(shellImage), resources: small } },
        },
        services: ON,
        configMaps: { enabled: true, all: sync.allConfigMaps },
        secrets: { enabled: true, all: sync.allSecrets },
        persistentVolumeClaims: { enabled: sync.persistentVolumeClaims },
        ingresses: { enabled: sync.ingresses },
        podDisruptionBudgets: { enabled: sync.podDisruptionBudgets },
      },
      // The selector reaches every pod even though nodes are not copied, which would take a cluster-wide right.
      fromHost: { events: ON, nodes: { selector: { labels: nodePool?.nodeSelector } } },
    },
  }
}
