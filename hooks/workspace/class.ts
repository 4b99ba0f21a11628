import {
  celRules,
  DnsLabel,
  DnsName,
  defineKind,
  MapOf,
  OneOf,
  Quantity,
  type Resource,
  type Static,
  Type,
} from 'leasehold/sdk'
import { DEFAULT_CLASS } from './default-class.ts'
import { DEFAULT_IDLE } from './layout.ts'
import { Pruning } from './pruning.ts'
import { ScheduleLimits } from './schedule.ts'

const text = (description: string, fallback?: string) =>
  Type.String({ minLength: 1, description, ...(fallback && { default: fallback }) })
const optionalText = (description: string) => Type.Optional(text(description))
const absolutePath = (description: string) => Type.String({ pattern: '^/', expected: 'an absolute path', description })

export const Resources = Type.Object(
  {
    requests: Type.Optional(MapOf(Quantity(), { description: 'What is reserved on the node.' })),
    limits: Type.Optional(MapOf(Quantity(), { description: 'The most that may be used. GPUs go here.' })),
  },
  { description: "The main container's resources.", default: {} },
)
export type Resources = Static<typeof Resources>

export const Scheduling = {
  nodeSelector: Type.Optional(MapOf(Type.String(), { description: 'Labels that the node must have.' })),
  tolerations: Type.Optional(
    Type.Array(
      Type.Object({
        key: optionalText("The taint's key."),
        operator: Type.Optional(OneOf(['Equal', 'Exists'], { description: 'How the value is compared.' })),
        value: Type.Optional(Type.String({ description: "The taint's value." })),
        effect: Type.Optional(OneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute'], { description: 'Its effect.' })),
        tolerationSeconds: Type.Optional(Type.Integer({ description: 'How long a NoExecute taint is borne.' })),
      }),
      { description: 'Taints that the pod tolerates.' },
    ),
  ),
  runtimeClassName: Type.Optional(DnsName({ description: 'A RuntimeClass, such as a sandbox or a GPU runtime.' })),
  priorityClassName: Type.Optional(DnsName({ description: "The pod's PriorityClass." })),
}

const Size = Type.Object({
  name: DnsLabel({ description: 'What `spec.size` and `--size` call it.' }),
  description: optionalText('What it is for.'),
  resources: Resources,
  ...Scheduling,
})
export type Size = Static<typeof Size>

const Editor = Type.Object({
  name: DnsLabel({ description: 'What `spec.editor` calls it. `none` is built in.' }),
  image: optionalText('An image that holds the editor. Without one, the editor must be in the main container.'),
  path: Type.Optional(absolutePath('The folder of that image to copy. It appears at `$LEASEHOLD_EDITOR`.')),
  command: optionalText(
    'A shell line that runs the editor in the main container, on 127.0.0.1 and `$LEASEHOLD_EDITOR_PORT`. Without one, the workspace is reached by SSH alone.',
  ),
  urlPath: text('The path that a browser opens.', '/'),
  healthPath: text('A path that answers once the editor is up.', '/'),
  memory: Type.Optional(
    Quantity({ description: 'Added to a memory limit that the devfile gives the main container.' }),
  ),
  dataDirectory: optionalText('For VS Code: its data folder, below home. Tasks and settings are written there.'),
  installExtension: optionalText('A shell line that installs the extension `$1`.'),
})
export type Editor = Static<typeof Editor>

const seconds = (description: string, fallback: number) => Type.Integer({ minimum: 0, default: fallback, description })

const ClassSpec = Type.Object({
  defaultImage: text('The main container of a devfile that has none.', DEFAULT_CLASS.defaultImage),
  agentImage: text('The image of the Leasehold agent.', DEFAULT_CLASS.agentImage),
  editors: Type.Array(Editor, {
    default: DEFAULT_CLASS.editors,
    maxItems: 32,
    description: 'The editors on offer. The first is the default; with an empty list, that is `none`.',
    ...celRules({ rule: 'self.all(e, has(e.image) == has(e.path))', message: 'image and path go together' }),
  }),
  sizes: Type.Array(Size, {
    default: DEFAULT_CLASS.sizes,
    minItems: 1,
    maxItems: 64,
    description:
      "The sizes on offer, smallest first. The default is the first that meets the devfile's host requirements.",
  }),
  storage: Type.Object(
    {
      size: Quantity({ default: '10Gi', description: 'The least size of a new claim.' }),
      storageClassName: Type.Optional(DnsName({ description: "Default: the cluster's default StorageClass." })),
    },
    { default: {}, description: 'Applies to new claims only. An existing claim keeps its class and size.' },
  ),
  user: Type.Object(
    {
      uid: Type.Integer({ minimum: 0, default: 1000, description: 'The user ID. 0 needs `userNamespace`.' }),
      gid: Type.Integer({ minimum: 0, default: 0, description: 'The group ID, which also owns the claim.' }),
    },
    { default: {}, description: 'Whom every container runs as.' },
  ),
  userNamespace: Type.Optional(
    Type.Boolean({ description: "Run in a user namespace, where root is not the node's root." }),
  ),
  ...Scheduling,
  podLabels: Type.Optional(
    MapOf(Type.String(), { description: 'Labels for the pod, such as those that a Tier requires.' }),
  ),
  podAnnotations: Type.Optional(MapOf(Type.String(), { description: 'Annotations for the pod.' })),
  serviceAccountName: Type.Optional(
    DnsName({
      description: "A ServiceAccount in the workspace's namespace, whose token the devfile's containers get.",
    }),
  ),
  imagePullSecrets: Type.Optional(
    Type.Array(DnsName(), { description: "Secrets in the workspace's namespace to pull images with." }),
  ),
  imageMirrors: Type.Optional(
    MapOf(Type.String({ minLength: 1 }), {
      description: 'Replacements for the start of image names, such as `docker.io: mirror.example.com/hub`.',
    }),
  ),
  env: Type.Optional(MapOf(Type.String(), { description: "Variables for every container. The devfile's own win." })),
  proxy: Type.Optional(
    Type.Object(
      {
        http: optionalText('The proxy for HTTP.'),
        https: optionalText('The proxy for HTTPS.'),
        noProxy: Type.Optional(Type.Array(Type.String(), { description: 'Hosts to reach directly, beside loopback.' })),
      },
      { description: 'Set in every container, in upper and lower case.' },
    ),
  ),
  trust: Type.Optional(
    Type.Object(
      {
        image: text('An image that carries the certificates. It needs no programs. Give each change a new tag.'),
        path: absolutePath('A PEM file in that image, or a folder of them.'),
      },
      { description: 'Private certificate authorities, trusted beside the public ones.' },
    ),
  ),
  extensionGallery: Type.Optional(
    MapOf(Type.String(), {
      description: "VS Code's gallery settings, such as `serviceUrl` and `itemUrl`. Default: Open VSX.",
    }),
  ),
  gateway: Type.Optional(
    Type.Object(
      {
        publicKeys: Type.Array(
          Type.String({ pattern: '^[A-Za-z0-9_-]{43}$', expected: 'an Ed25519 public key: 43 base64url characters' }),
          {
            minItems: 1,
            maxItems: 4,
            description: "The gateway's Ed25519 keys. A pod keeps those that it started with.",
          },
        ),
      },
      { description: 'Lets the gateway reach the editor and public endpoints. Without it, pods admit no gateway.' },
    ),
  ),
  timeouts: Type.Object(
    {
      startSeconds: seconds('How long a pod may take to become ready before the workspace shows as Failed.', 900),
      postStartSeconds: seconds('How long readiness waits for postStart commands. They go on afterwards.', 120),
      stopSeconds: seconds('How long processes get to end.', 30),
      runSeconds: Type.Optional(
        Type.Integer({
          minimum: 1,
          maximum: 366 * 86_400,
          description: 'How long a pod may run, busy or not. Default: for ever.',
        }),
      ),
    },
    { default: {}, description: 'Time limits.' },
  ),
  idle: Type.Object(
    {
      seconds: seconds('How long it may go without input or work before it stops. 0 is never.', DEFAULT_IDLE.seconds),
      busyMillicores: Type.Integer({
        minimum: 1,
        default: DEFAULT_IDLE.busyMillicores,
        description: 'The CPU use, over a minute, that counts as work.',
      }),
      inputBytesPerMinute: Type.Integer({
        minimum: 1,
        default: DEFAULT_IDLE.inputBytesPerMinute,
        description: 'The traffic to the editor or SSH that counts as input. A forgotten tab must send less.',
      }),
    },
    { default: {}, description: 'When a workspace stops because nobody uses it.' },
  ),
  schedules: ScheduleLimits,
  pruning: Pruning,
})
export type ClassSpec = Static<typeof ClassSpec>

export type WorkspaceClass = Resource<ClassSpec>
export const WorkspaceClass = defineKind({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'WorkspaceClass',
  plural: 'workspaceclasses',
  shortNames: ['wsclass'],
  namespaced: false,
  description:
    'What the platform team offers workspaces: editors, sizes, storage and network settings. A change reaches each workspace at its next start.',
  spec: ClassSpec,
  rules: [
    {
      rule: '!has(self.spec) || self.spec.user.uid != 0 || self.spec.?userNamespace.orValue(false)',
      message: 'user.uid may be 0 only with userNamespace: true',
    },
  ],
  columns: [
    { name: 'Editor', jsonPath: '.spec.editors[0].name' },
    { name: 'Storage', jsonPath: '.spec.storage.size' },
  ],
  shipped: { default: DEFAULT_CLASS },
})
