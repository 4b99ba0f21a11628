import { DnsLabel, defineKind, keyedBy, Quantity, Stall, type Static, Type } from 'leasehold/sdk'
import { MinorVersion, PullSecrets } from './schema.ts'

const image = (description: string, options: object = {}) => Type.String({ minLength: 1, description, ...options })

const Release = Type.Object({
  version: MinorVersion('What `spec.version` calls it.'),
  image: image("An image with the control plane's programs and kine in /kubernetes."),
  dnsImage: image('CoreDNS.'),
})
export type Release = Static<typeof Release>

const Size = Type.Object({
  name: DnsLabel({ description: 'What `spec.size` calls it.' }),
  cpu: Quantity({ description: 'The CPU that it requests.' }),
  memory: Quantity({ description: 'The memory that it requests.' }),
  memoryLimit: Quantity({ description: 'The most memory that it may use.' }),
})
export type Size = Static<typeof Size>

const release = (version: string, patch: number, dns: string): Release => ({
  version,
  image: `ghcr.io/loft-sh/kubernetes:v${version}.${patch}`,
  dnsImage: `docker.io/coredns/coredns:${dns}`,
})

const ClassSpec = Type.Object({
  vclusterImage: image('The open-source build of vCluster. Leasehold writes the configuration of version 0.36.', {
    default: 'ghcr.io/loft-sh/vcluster-oss:0.36.1',
  }),
  leaseholdImage: image("The hook server's image, which also runs beside each control plane.", {
    default: 'localhost/leasehold:0.1.0',
  }),
  shellImage: image(
    "An image with sh and sed. It writes /etc/hosts in pods with a subdomain, such as a StatefulSet's.",
    {
      default: 'mirror.gcr.io/library/alpine:3.20',
      pattern: '^[^/]+/[^@:]+:[^@:/]+$',
      expected: 'an image with a registry and a tag',
    },
  ),
  versions: Type.Array(Release, {
    description: 'The Kubernetes versions on offer.',
    default: [
      release('1.33', 4, '1.12.0'),
      release('1.34', 0, '1.12.1'),
      release('1.35', 0, '1.14.1'),
      release('1.36', 0, '1.14.2'),
    ],
    minItems: 1,
    maxItems: 32,
    ...keyedBy('version'),
  }),
  sizes: Type.Array(Size, {
    description: 'The sizes of control plane on offer. The first is the default.',
    default: [
      { name: 'small', cpu: '200m', memory: '512Mi', memoryLimit: '2Gi' },
      { name: 'medium', cpu: '500m', memory: '1Gi', memoryLimit: '4Gi' },
      { name: 'large', cpu: '2', memory: '4Gi', memoryLimit: '8Gi' },
    ],
    minItems: 1,
    maxItems: 32,
  }),
  imagePullSecrets: PullSecrets("Secrets in each virtual cluster's namespace to pull these images with."),
})
export type ClassSpec = Static<typeof ClassSpec>

export const VirtualClusterClass = defineKind({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'VirtualClusterClass',
  plural: 'virtualclusterclasses',
  namespaced: false,
  description: 'The images, versions and sizes of virtual clusters. A change reaches each one at its next start.',
  spec: ClassSpec,
  shipped: { default: {} },
})

export function releaseOf({ versions }: ClassSpec, version: string): Release {
  const found = versions.find((each) => each.version === version)
  if (found) return found
  const offered = versions.map((each) => each.version).join(', ')
  throw new Stall('VersionNotOffered', `its class has no ${version}, only ${offered}`, ['spec', 'version'])
}

export function sizeOf({ sizes }: ClassSpec, name: string | undefined): Size {
  const found = sizes.find((each) => name === undefined || each.name === name)
  if (found) return found
  const offered = sizes.map((each) => each.name).join(', ')
  throw new Stall('SizeNotOffered', `its class has no ${name}, only ${offered}`, ['spec', 'size'])
}
