import { celRules, DnsLabel, DnsName, OneOf, type Resource, type Static, Type } from 'leasehold/sdk'
import { FIXED_NAMESPACE, LONGEST_NAME, Range, Release, Values } from './package.ts'

const fixed = (what: string) => celRules({ rule: 'self == oldSelf', message: `${what} cannot change` })
const text = (description: string) => Type.String({ description })
const count = (description: string) => Type.Integer({ description })
const texts = (description: string) => Type.Array(Type.String(), { description })
const fate = (description: string) => OneOf(['Retain', 'Delete'], { default: 'Retain', description })

const SecretValue = Type.Object({
  secret: DnsName({ description: 'A Secret in the namespace that it is installed in.' }),
  key: Type.String({ pattern: '^[-._a-zA-Z0-9]+$', maxLength: 253, description: "The Secret's key." }),
  path: Type.String({
    pattern: '^[^.]+(\\.[^.]+)*$',
    maxLength: 253,
    expected: 'a path such as auth.password',
    description: 'The value to set, as a dotted path.',
  }),
})

const volumes = fate("What becomes of the chart's volume claims.")

export const AddonSpec = Type.Object({
  package: DnsLabel({ maxLength: LONGEST_NAME, description: 'The Package to install.', ...fixed('the package') }),
  version: Type.Optional(Range('A semver range, within which it follows the catalogue. Default: any version.')),
  values: Type.Optional(Values("Laid over the Package's values. Whoever can read this object sees them.")),
  valuesFrom: Type.Optional(Type.Array(SecretValue, { maxItems: 64, description: 'Values that are kept in Secrets.' })),
  approval: OneOf(['Automatic', 'Manual'], {
    default: 'Automatic',
    description: 'Whether each plan waits for `approvedPlan`.',
  }),
  approvedPlan: Type.Optional(
    Type.String({
      pattern: '^sha256:[0-9a-f]{64}$',
      expected: "a plan's digest: sha256: and 64 hexadecimal digits",
      description: 'The digest of the one plan that may be applied.',
    }),
  ),
  timeoutSeconds: Type.Integer({
    minimum: 5,
    maximum: 3600,
    default: 300,
    description: 'How long a version gets to become ready before it is rolled back.',
  }),
  uninstall: Type.Object({ volumes }, { default: {}, description: 'What deleting this object deletes as well.' }),
})

export const ClusterAddonSpec = Type.Object(
  {
    ...AddonSpec.properties,
    serviceAccount: DnsName({ description: 'The account that installs it, in the namespace leasehold-addons.' }),
    namespace: Type.Optional(DnsLabel({ description: "Where it is installed. Default: the Package's choice." })),
    acceptCrdChanges: Type.Optional(
      Type.Array(Type.String({ maxLength: 1024 }), {
        maxItems: 1024,
        description: 'Findings of the CRD checks that an administrator has judged harmless, by id.',
      }),
    ),
    uninstall: Type.Object(
      { volumes, crds: fate('What becomes of its CRDs, and so of all their objects.') },
      { default: {}, description: 'What deleting this object deletes as well.' },
    ),
  },
  FIXED_NAMESPACE,
)

/** Either kind's spec. */
export type AddonSpec = Static<typeof AddonSpec> &
  Partial<Omit<Static<typeof ClusterAddonSpec>, 'uninstall'>> & { uninstall: { crds?: 'Retain' | 'Delete' } }

const PlanSummary = Type.Object(
  {
    digest: text('What `spec.approvedPlan` must be to approve it.'),
    configMap: text('The ConfigMap that holds it.'),
    summary: text('What it does, in a line.'),
    key: text('A fingerprint of what it was made for.'),
    seal: text('A salted fingerprint of the rendered objects.'),
  },
  { description: 'The plan that waits, runs or has failed.' },
)
export type PlanSummary = Static<typeof PlanSummary>

const Installed = Type.Object(
  {
    ...Release.properties,
    inputs: text('A fingerprint of the chart and values.'),
    plan: Type.Optional(text('The digest of the plan that installed it.')),
    settings: Type.Optional(text("A fingerprint of the add-on's own values.")),
  },
  { description: 'What is installed.' },
)

const Failure = Type.Object(
  {
    key: text('A fingerprint of what was tried.'),
    reason: text('The cause, for programs.'),
    message: text('The cause, for people.'),
    count: count('How many times in a row it has failed.'),
    retryAt: Type.Optional(text('When it is tried again. Without it, only a change does that.')),
  },
  { description: 'The last failure.' },
)
export type Failure = Static<typeof Failure>

const ClusterFacts = Type.Object(
  {
    version: text('Its Kubernetes version.'),
    apis: texts('The APIs that it serves, of those that Packages need and none provides.'),
    seenAt: text('When a Job last looked.'),
    replan: Type.Optional(text('The value of the replan annotation at that time.')),
  },
  { description: 'What a Job last saw of the cluster.' },
)
export type ClusterFacts = Static<typeof ClusterFacts>

export const AddonStatus = Type.Object({
  installed: Type.Optional(Installed),
  namespace: Type.Optional(text('Where it is installed.')),
  target: Type.Optional(text('The version that it resolves to.')),
  heldBack: Type.Optional(text('Why that is not the newest in the range.')),
  plan: Type.Optional(PlanSummary),
  failure: Type.Optional(Failure),
  dependants: Type.Optional(texts('The first few add-ons that need it. While there is one, it cannot be deleted.')),
  cluster: Type.Optional(ClusterFacts),
  lastJob: Type.Optional(text('The UID of the last Job whose result is recorded here.')),
  hasAccount: Type.Optional(Type.Boolean({ description: "The installer's ServiceAccount has been made." })),
  unsettled: Type.Optional(Type.Boolean({ description: 'An apply may have begun, and has not been seen to end.' })),
  podlessSince: Type.Optional(text('Since when the uninstall of a release that no Job has seen has had no pod.')),
  uninstalled: Type.Optional(Type.Boolean({ description: 'Nothing is left to remove.' })),
})
export type AddonStatus = Static<typeof AddonStatus>

/** An Addon or a ClusterAddon. Only an Addon has a namespace in its metadata. */
export type AnyAddon = Resource<AddonSpec, AddonStatus>
