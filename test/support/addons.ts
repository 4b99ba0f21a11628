import { hash } from 'node:crypto'
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { run } from './programs.ts'

const apiVersion = 'leasehold.dev/v1alpha1'

export const addon = (namespace: string, name: string, spec: object = {}, metadata: object = {}): any => ({
  apiVersion,
  kind: 'Addon',
  metadata: { name, namespace, ...metadata },
  spec: { package: name, ...spec },
})

export const clusterAddon = (name: string, spec: object = {}, metadata: object = {}): any => ({
  apiVersion,
  kind: 'ClusterAddon',
  metadata: { name, ...metadata },
  spec: { package: name, serviceAccount: 'operators', ...spec },
})

export const packageOf = (name: string, versions: object[], spec: object = {}): any => ({
  apiVersion,
  kind: 'Package',
  metadata: { name },
  spec: { versions, ...spec },
})

export const rights = (resourcesByGroup: Record<string, string[]>) =>
  Object.entries(resourcesByGroup).map(([group, resources]) => ({ apiGroups: [group], resources }))

/** An account for ClusterAddons, with a ClusterRole's rights. */
export const clusterAccount = (name: string, role: string) => [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'leasehold-addons' } },
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: `addons-${name}` },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', name, namespace: 'leasehold-addons' }],
  },
]

export const configMap = (name: string, data: object = {}, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
})

/** It passes Pod Security `restricted`. */
export function deployment(name: string, container: object, pod: object = {}) {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }
  const resources = { requests: { cpu: '1m', memory: '16Mi' } }
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name } },
        spec: {
          terminationGracePeriodSeconds: 1,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: 1000,
            fsGroup: 1000,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          containers: [{ name: 'main', securityContext, resources, ...container }],
          ...pod,
        },
      },
    },
  }
}

export function crd(group: string, kind: string, spec: object, scope = 'Namespaced') {
  const plural = `${kind.toLowerCase()}s`
  const status = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', ...spec }, status } }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [
        { name: 'v1', served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
      ],
    },
  }
}

/** A password that is drawn once and then looked up, as many charts do it. */
export const LOOKED_UP_PASSWORD = `{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $old }}
`

/** A folder of charts with an index, made by Helm, for a test to serve at `url`. */
export class ChartRepository {
  readonly folder: string
  readonly url: string

  constructor(folder: string, url: string) {
    this.folder = folder
    this.url = url
  }

  async #helm(...args: string[]) {
    const home = join(this.folder, '.home')
    const env = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home }
    const { code, stderr } = await run('helm', args, { env })
    if (code !== 0) throw new Error(stderr)
  }

  /** Returns the start of a Package's version. A template is an object or text, and `files` lie outside templates/. */
  async publish(
    name: string,
    version: string,
    templates: (object | string)[],
    files: Record<string, object | string> = {},
  ) {
    await mkdir(this.folder, { recursive: true })
    const source = await mkdtemp(join(this.folder, '.source-'))
    const all = {
      'Chart.yaml': { apiVersion: 'v2', name, version },
      ...Object.fromEntries(templates.map((template, index) => [`templates/${index}.yaml`, template])),
      ...files,
    }
    for (const [path, content] of Object.entries(all)) {
      await mkdir(dirname(join(source, path)), { recursive: true })
      await writeFile(join(source, path), typeof content === 'string' ? content : JSON.stringify(content, null, 1))
    }
    await this.#helm('package', source, '--destination', this.folder)
    await rm(source, { recursive: true })
    await this.#helm('repo', 'index', this.folder)
    const digest = `sha256:${hash('sha256', await readFile(join(this.folder, `${name}-${version}.tgz`)), 'hex')}`
    return { version, chart: { repository: this.url, name, digest } }
  }
}
