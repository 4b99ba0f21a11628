import {
  celRules,
  DnsLabel,
  DnsName,
  defineKind,
  keyedBy,
  OneOf,
  OPEN,
  type Resource,
  type Static,
  type TSchema,
  Type,
} from 'leasehold/sdk'

/** Helm allows a release no longer a name, and a dependency's release is named after its Package. */
export const LONGEST_NAME = 53

export const API_VERSION = 'leasehold.dev/v1alpha1'

export const Values = (description: string) =>
  Type.Unsafe<Record<string, unknown>>(Type.Object({}, { description, ...OPEN }))

export const Range = (description: string) => Type.String({ minLength: 1, maxLength: 256, description })

const listOf = <T extends TSchema>(item: T, description: string, maxItems = 256) =>
  Type.Optional(Type.Array(item, { description, maxItems }))

const Requirement = Type.Object({
  package: DnsLabel({ description: 'The name of a Package.' }),
  version: Type.Optional(Range('A semver range of its versions. Default: any.')),
})

const Api = Type.String({
  pattern: '^([a-z0-9][-a-z0-9.]*/)?[a-z][a-z0-9]*/[A-Za-z][A-Za-z0-9]*$',
  maxLength: 400,
  expected: 'an API as group/version/Kind, such as cert-manager.io/v1/Certificate',
})

/** What resolution reads of a version. An add-on's status keeps it, since the catalogue may drop the version. */
export const Release = Type.Object({
  version: Type.String({
    pattern: '^(0|[1-9][0-9]*)(\\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z-]+(\\.[0-9A-Za-z-]+)*)?$',
    maxLength: 63,
    expected: 'a version such as 1.2.3 or 1.2.3-rc.1',
    description: 'The version, in semver.',
  }),
  kubeVersion: Type.Optional(Range('The Kubernetes versions that it supports, as a semver range.')),
  dependencies: listOf(Requirement, 'The Packages that it needs.'),
  conflicts: listOf(Requirement, 'The Packages that it cannot be installed beside.'),
  provides: listOf(Api, 'The APIs of its CRDs, as group/version/Kind.'),
  needs: listOf(Api, 'The APIs that it uses, from a Package or from the cluster.'),
})
export type Release = Static<typeof Release>

const Chart = Type.Object(
  {
    repository: Type.String({
      pattern: '^(https?|oci)://[^@\\s]+$',
      maxLength: 1024,
      expected: 'an https://, http:// or oci:// address with no credentials in it',
      description: 'The chart repository, or the registry path that holds the chart.',
    }),
    name: Type.String({ pattern: '^[A-Za-z0-9][-\\w.]*$', maxLength: 253, description: "The chart's name." }),
    version: Type.Optional(
      Type.String({
        pattern: '^v?[0-9][-+.0-9A-Za-z]*$',
        maxLength: 128,
        description: "The chart's version, if it is not the Package's.",
      }),
    ),
    digest: Type.String({
      pattern: '^sha256:[0-9a-f]{64}$',
      expected: 'sha256: and 64 hexadecimal digits',
      description: "The SHA-256 of the chart's archive.",
    }),
    credentials: Type.Optional(
      DnsName({ description: "A Secret with `username` and `password`, in the namespace of the installer's Jobs." }),
    ),
  },
  { description: 'The Helm chart.' },
)
export type Chart = Static<typeof Chart>

const names = (description: string) => listOf(Type.String({ maxLength: 253 }), description)

const Right = Type.Object({
  apiGroups: names('As in a Role.'),
  resources: names('As in a Role.'),
  resourceNames: names('As in a Role.'),
  nonResourceURLs: names('As in a ClusterRole.'),
  verbs: names('Default: get, list, watch, create, update, patch and delete.'),
})
export type Right = Static<typeof Right>

const Webhook = Type.Object({
  service: DnsLabel({ description: "The chart's Service that the API server calls. Its name must be fixed." }),
  secret: DnsName({ description: 'The Secret in which its pods expect tls.crt and tls.key.' }),
})
export type Webhook = Static<typeof Webhook>

const PackageVersion = Type.Object({
  ...Release.properties,
  chart: Chart,
  rights: listOf(Right, 'All that its chart may create, and all that its roles may grant.'),
  values: Type.Optional(Values("Laid over the chart's own values. Every user of the cluster can read them.")),
  settable: listOf(
    Type.String({ pattern: '^[^.]+(\\.[^.]+)*$', maxLength: 253, expected: 'a path such as server.retention' }),
    'The values that an Addon may set, as dotted paths. A path covers all that is under it.',
  ),
  webhooks: listOf(Webhook, 'Services that get a certificate from cert-manager, which becomes a dependency.', 16),
})
export type PackageVersion = Static<typeof PackageVersion>

/** For a spec with an optional namespace. CEL reserves that word, so the field's name is escaped. */
export const FIXED_NAMESPACE = celRules({
  rule: 'has(self.__namespace__) ? has(oldSelf.__namespace__) && self.__namespace__ == oldSelf.__namespace__ : !has(oldSelf.__namespace__)',
  message: 'the namespace cannot change',
})

const PackageSpec = Type.Object(
  {
    description: Type.Optional(Type.String({ maxLength: 1024, description: 'What it is for.' })),
    scope: OneOf(['Namespace', 'Cluster'], {
      default: 'Namespace',
      description: 'Whether an Addon installs it, or a ClusterAddon.',
      ...celRules({ rule: 'self == oldSelf', message: 'the scope cannot change' }),
    }),
    namespace: Type.Optional(
      DnsLabel({
        description: "Where a ClusterAddon that names no namespace installs it. Default: the Package's name.",
      }),
    ),
    versions: Type.Array(PackageVersion, {
      minItems: 1,
      maxItems: 256,
      description: 'Its versions, in any order.',
      ...keyedBy('version'),
    }),
  },
  FIXED_NAMESPACE,
)
export type PackageSpec = Static<typeof PackageSpec>

export const NAME_RULE = {
  rule: `self.metadata.name.size() <= ${LONGEST_NAME} && !self.metadata.name.contains('.')`,
  message: `the name must have at most ${LONGEST_NAME} characters, and no dot`,
}

export type Package = Resource<PackageSpec>
export const Package = defineKind({
  apiVersion: API_VERSION,
  kind: 'Package',
  plural: 'packages',
  namespaced: false,
  description: 'A tool in the catalogue: the versions of a Helm chart, and what each of them needs.',
  spec: PackageSpec,
  rules: [NAME_RULE],
  columns: [
    { name: 'Scope', jsonPath: '.spec.scope' },
    { name: 'Description', jsonPath: '.spec.description' },
  ],
})
