import { type CustomKind, defineKind, type PrinterColumn } from 'leasehold/sdk'
import { API_VERSION, NAME_RULE } from './package.ts'
import { AddonSpec, type AddonStatus, ClusterAddonSpec } from './schema.ts'

const columns: PrinterColumn[] = [
  { name: 'Package', jsonPath: '.spec.package' },
  { name: 'Installed', jsonPath: '.status.installed.version' },
  { name: 'Target', jsonPath: '.status.target' },
  { name: 'Approval', jsonPath: '.spec.approval', wide: true },
]

const common = { apiVersion: API_VERSION, columns, rules: [NAME_RULE] }

function examplePackage(name: string, version: string, spec: object = {}) {
  const chart = { repository: 'https://charts.example.com', name, digest: `sha256:${'0'.repeat(64)}` }
  return {
    apiVersion: API_VERSION,
    kind: 'Package',
    metadata: { name },
    spec: { ...spec, versions: [{ version, chart }] },
  }
}

export const ADDON = {
  ...common,
  kind: 'Addon',
  plural: 'addons',
  namespaced: true,
  description: "A Package from the catalogue, installed in a tenant's namespace with a developer's rights.",
  spec: AddonSpec,
  example: { package: 'victoria-metrics', version: '^0.45', approval: 'Manual' },
  exampleRelated: [examplePackage('victoria-metrics', '0.45.0')],
}

export const CLUSTER_ADDON = {
  ...common,
  kind: 'ClusterAddon',
  plural: 'clusteraddons',
  namespaced: false,
  description: 'An operator and its CRDs from the catalogue, installed by the account that an administrator names.',
  spec: ClusterAddonSpec,
  example: { package: 'cert-manager', serviceAccount: 'operators' },
  exampleRelated: [examplePackage('cert-manager', '1.21.1', { scope: 'Cluster' })],
}

export const Addon: CustomKind<AddonSpec, AddonStatus> = defineKind(ADDON)
export const ClusterAddon: CustomKind<AddonSpec, AddonStatus> = defineKind(CLUSTER_ADDON)
