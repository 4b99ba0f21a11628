import { DnsLabel, MapOf, OneOf, OPEN, QUANTITY_PATTERN, type Static, type TSchema, Type } from 'leasehold/sdk'
import { Scheduling } from '../class.ts'

export const ATTRIBUTES = {
  extensions: 'leasehold.dev/extensions',
  settings: 'leasehold.dev/settings',
  user: 'leasehold.dev/user',
  workspaceFolder: 'leasehold.dev/workspace-folder',
  hostRequirements: 'leasehold.dev/host-requirements',
  sessionEnv: 'leasehold.dev/session-env',
  main: 'leasehold.dev/main',
  keepEntrypoint: 'leasehold.dev/keep-entrypoint',
  projectMounts: 'leasehold.dev/project-mounts',
  once: 'leasehold.dev/once',
  podOverrides: 'pod-overrides',
  containerOverrides: 'container-overrides',
  workspaceEnv: 'workspaceEnv',
  mergeContribution: 'controller.devfile.io/merge-contribution',
  starterProject: 'controller.devfile.io/use-starter-project',
  projectClone: 'controller.devfile.io/project-clone',
  storageType: 'controller.devfile.io/storage-type',
} as const

const { Optional } = Type
const Text = Optional(Type.String())
const Flag = Optional(Type.Boolean())
const Name = Type.String({ minLength: 1 })
const Open = Type.Object({}, OPEN)
const Unread = Optional(Type.Unknown())
const list = <T extends TSchema>(items: T, maxItems = 256) => Optional(Type.Array(items, { maxItems }))

/** YAML reads an unquoted 8080 or true as a number or a boolean, and people mean the text. */
const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()], { expected: 'text, a number or a boolean' })
const Amount = Type.Union(
  [Type.Literal(0), Type.Number({ minimum: 0.001, maximum: 1e18 }), Type.String({ pattern: QUANTITY_PATTERN })],
  {
    expected: 'a quantity, such as 2, 500m or 4Gi',
  },
)
const Env = list(
  Type.Object({
    name: Type.String({ pattern: '^[-._a-zA-Z][-._a-zA-Z0-9]*$', expected: "a variable's name" }),
    value: Optional(Scalar),
  }),
  1024,
)
export type Env = Static<typeof Env>

const PodOverrides = Type.Object({
  metadata: Unread,
  spec: Optional(
    Type.Object({
      ...Scheduling,
      affinity: Optional(Open),
      topologySpreadConstraints: list(Open),
      hostAliases: list(Type.Object({ ip: Name, hostnames: Type.Array(Name) })),
      dnsConfig: Optional(Open),
    }),
  ),
})
export type PodOverrides = Static<typeof PodOverrides>

const ContainerOverrides = Type.Object({
  resources: Optional(Type.Object({ requests: Optional(MapOf(Amount)), limits: Optional(MapOf(Amount)) })),
  securityContext: Optional(
    Type.Object({
      runAsUser: Optional(Type.Integer({ minimum: 1 })),
      runAsGroup: Optional(Type.Integer({ minimum: 0 })),
      readOnlyRootFilesystem: Flag,
    }),
  ),
  imagePullPolicy: Optional(OneOf(['Always', 'IfNotPresent'])),
  workingDir: Text,
  envFrom: Unread,
  startupProbe: Optional(Open),
  readinessProbe: Optional(Open),
  livenessProbe: Optional(Open),
})

const Container = Type.Object({
  image: Name,
  command: list(Scalar),
  args: list(Scalar),
  env: Env,
  memoryLimit: Optional(Amount),
  memoryRequest: Optional(Amount),
  cpuLimit: Optional(Amount),
  cpuRequest: Optional(Amount),
  mountSources: Flag,
  sourceMapping: Text,
  dedicatedPod: Flag,
  annotation: Unread,
  volumeMounts: list(Type.Object({ name: Name, path: Text })),
  endpoints: list(
    Type.Object({
      name: DnsLabel(),
      targetPort: Type.Integer({ minimum: 1, maximum: 65535 }),
      exposure: Optional(OneOf(['public', 'internal', 'none'])),
      protocol: Optional(OneOf(['http', 'https', 'ws', 'wss', 'tcp', 'udp'])),
      secure: Flag,
      path: Text,
      attributes: Optional(Type.Object({ discoverable: Unread }, OPEN)),
      annotation: Unread,
    }),
  ),
})

const Component = Type.Object({
  name: DnsLabel(),
  attributes: Optional(
    Type.Object(
      {
        [ATTRIBUTES.main]: Flag,
        [ATTRIBUTES.mergeContribution]: Flag,
        [ATTRIBUTES.keepEntrypoint]: Flag,
        [ATTRIBUTES.projectMounts]: list(Type.Object({ source: Name, path: Name, readOnly: Flag })),
        [ATTRIBUTES.podOverrides]: Optional(PodOverrides),
        [ATTRIBUTES.containerOverrides]: Optional(ContainerOverrides),
        [ATTRIBUTES.workspaceEnv]: Env,
      },
      OPEN,
    ),
  ),
  container: Optional(Container),
  volume: Optional(Type.Object({ size: Optional(Amount), ephemeral: Flag })),
  image: Unread,
  kubernetes: Unread,
  openshift: Unread,
  plugin: Unread,
  custom: Unread,
})
export type Component = Static<typeof Component>
export type ContainerComponent = Component & { container: Static<typeof Container> }

const Labelled = {
  label: Text,
  group: Optional(Type.Object({ kind: OneOf(['build', 'run', 'test', 'debug', 'deploy']), isDefault: Flag })),
}

const Command = Type.Object({
  // Version 2.0 allowed capitals, and the id becomes a file's name.
  id: Type.String({
    pattern: '^[a-zA-Z0-9][-a-zA-Z0-9]*$',
    maxLength: 63,
    expected: 'a name of at most 63 letters, digits and hyphens',
  }),
  attributes: Optional(Type.Object({ [ATTRIBUTES.once]: Flag }, OPEN)),
  exec: Optional(
    Type.Object({
      ...Labelled,
      component: Name,
      commandLine: Scalar,
      workingDir: Text,
      env: Env,
      hotReloadCapable: Flag,
    }),
  ),
  composite: Optional(Type.Object({ ...Labelled, commands: list(Name), parallel: Flag })),
  apply: Optional(Type.Object({ ...Labelled, component: Name })),
  vscodeTask: Unread,
  vscodeLaunch: Unread,
  custom: Unread,
})
export type DevfileCommand = Static<typeof Command>

const Git = Optional(
  Type.Object({
    remotes: MapOf(Name),
    checkoutFrom: Optional(Type.Object({ remote: Text, revision: Optional(Scalar) })),
  }),
)

const Project = Type.Object({
  name: DnsLabel(),
  description: Text,
  attributes: Optional(Type.Object({ sparseCheckout: Text, subDir: Text }, OPEN)),
  clonePath: Text,
  subDir: Text,
  sparseCheckoutDirs: list(Name),
  git: Git,
  github: Git,
  zip: Optional(Type.Object({ location: Name })),
})
export type DevfileProject = Static<typeof Project>

/** The parts of devfile 2.0 to 2.3 that we act on. The rest is listed, so that a misspelt field is noticed. */
export const Devfile = Type.Object({
  schemaVersion: Optional(Type.String({ pattern: '^2\\.[0-3]\\.[0-9]+([-+].*)?$', expected: '2.0.0 to 2.3.x' })),
  metadata: Unread,
  attributes: Optional(
    Type.Object(
      {
        [ATTRIBUTES.extensions]: list(Name),
        [ATTRIBUTES.settings]: Optional(Open),
        [ATTRIBUTES.user]: Optional(Type.String({ pattern: '^[a-z_][-a-z0-9_.]{0,31}$', expected: 'a login name' })),
        [ATTRIBUTES.workspaceFolder]: Text,
        [ATTRIBUTES.hostRequirements]: Optional(
          Type.Object({ cpu: Optional(Amount), memory: Optional(Amount), storage: Optional(Amount), gpu: Flag }),
        ),
        [ATTRIBUTES.sessionEnv]: Optional(MapOf(Scalar)),
        [ATTRIBUTES.podOverrides]: Optional(PodOverrides),
        [ATTRIBUTES.workspaceEnv]: Env,
        [ATTRIBUTES.starterProject]: Text,
        [ATTRIBUTES.projectClone]: Text,
        [ATTRIBUTES.storageType]: Text,
      },
      OPEN,
    ),
  ),
  variables: Optional(MapOf(Scalar)),
  parent: Unread,
  components: list(Component),
  commands: list(Command),
  events: Optional(
    Type.Object({ preStart: list(Name), postStart: list(Name), preStop: list(Name), postStop: list(Name) }),
  ),
  projects: list(Project),
  dependentProjects: list(Project),
  starterProjects: list(Project),
})
export type Devfile = Static<typeof Devfile>
