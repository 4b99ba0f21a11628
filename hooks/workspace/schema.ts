import { DnsLabel, DnsName, OneOf, OPEN, Quantity, type Resource, type Static, Type } from 'leasehold/sdk'
import { Ownership } from './owner.ts'
import { Schedule } from './schedule.ts'
import { STOP_REASONS } from './stop-stamp.ts'

export const WorkspaceSpec = Type.Object({
  class: DnsName({ default: 'default', description: 'The WorkspaceClass that supplies editors, sizes and storage.' }),
  started: Type.Boolean({
    default: true,
    description:
      'Whether it should run. `leasehold start` and `stop` override this without changing it, until it is next edited.',
  }),
  editor: Type.Optional(
    DnsLabel({ description: "One of the class's editors, or `none`. Default: the class's choice." }),
  ),
  size: Type.Optional(
    DnsLabel({ description: "One of the class's sizes. The main container gets at least that size's resources." }),
  ),
  storage: Type.Optional(Quantity({ description: 'The least size of the claim. Raise it to grow the claim.' })),
  schedule: Type.Optional(Schedule),
  ...Ownership,
  // The hook judges it, so that the API server neither prunes nor refuses what a devfile's authors wrote.
  devfile: Type.Object(
    {},
    {
      ...OPEN,
      default: {},
      description:
        "A devfile, version 2.0 to 2.3, with its parent already merged in. With no container, the class's default image is used.",
    },
  ),
})
export type WorkspaceSpec = Static<typeof WorkspaceSpec>

export const PHASES = ['Starting', 'Running', 'Stopping', 'Stopped', 'Failed'] as const
export type Phase = (typeof PHASES)[number]

const text = (description: string) => Type.String({ description })

const stop = (description: string) =>
  Type.Object({ at: text('When.'), reason: OneOf(STOP_REASONS, { description: 'Why.' }) }, { description })

const Endpoint = Type.Object({
  name: text("The endpoint's name."),
  port: Type.Integer({ description: 'Its port.' }),
  protocol: Type.Optional(OneOf(['tcp', 'udp'], { description: 'Set when it is not for a browser.' })),
})

export const WorkspaceStatus = Type.Object({
  phase: OneOf(PHASES, { description: 'Where the workspace stands. The `Ready` condition says why.' }),
  since: text('When it entered this phase.'),
  size: Type.Optional(text('The size of its next pod, and of the present one unless a restart is pending.')),
  request: Type.Optional(text('The time of the latest start, stop or restart request that this status answers.')),
  nextStop: Type.Optional(
    stop('When it is next due to stop. An idle stop shows once most of the quiet time has passed.'),
  ),
  lastStop: Type.Optional(stop('Its latest stop.')),
  nextStart: Type.Optional(text('When its schedule starts it, while it is stopped.')),
  pruneAfter: Type.Optional(text('It is unused, and will be deleted after this time unless it is started.')),
  inUse: Type.Optional(
    Type.Boolean({ description: 'It has Failed, but its main container runs, so only `restart` replaces the pod.' }),
  ),
  restartPending: Type.Optional(
    Type.Boolean({ description: 'The devfile, class or size has changed since the pod started.' }),
  ),
  endpoints: Type.Optional(
    Type.Array(Endpoint, {
      description: "The devfile's public endpoints, while it runs.",
    }),
  ),
  problems: Type.Optional(
    Type.Array(
      Type.Object({
        reason: text('A stable CamelCase cause.'),
        message: text('What failed.'),
        output: Type.Optional(text('The last lines that it printed.')),
      }),
      { description: 'What has failed in a workspace that is usable all the same.' },
    ),
  ),
  warnings: Type.Optional(Type.Array(Type.String(), { description: 'What was asked for and is not done.' })),
  retries: Type.Optional(Type.Integer({ description: 'How many pods in a row were evicted or ended early.' })),
  prepared: Type.Optional(
    text('A fingerprint of what was last copied to the claim. While it matches, a start skips the copying.'),
  ),
})
export type WorkspaceStatus = Static<typeof WorkspaceStatus>

export type Workspace = Resource<WorkspaceSpec, WorkspaceStatus>
