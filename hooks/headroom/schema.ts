import { celRules, DnsLabel, DnsName, OneOf, type Resource, type Static, Type } from 'leasehold/sdk'

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const
export const MOST_REPLICAS = 10_000
export const MOST_LEAD_MINUTES = 240

const replicas = (description: string, options: object = {}) =>
  Type.Integer({ minimum: 0, maximum: MOST_REPLICAS, description, ...options })

const clockTime = (pattern: string, description: string) =>
  Type.String({ pattern: `^(${pattern})$`, maxLength: 5, expected: 'a time of day, such as "08:30"', description })
const TIME_OF_DAY = '([01]?[0-9]|2[0-3]):[0-5][0-9]'

const Window = Type.Object({
  days: Type.Array(OneOf(DAYS), { minItems: 1, maxItems: 7, description: 'The days on which it starts.' }),
  start: clockTime(TIME_OF_DAY, 'When the room must be there, as HH:MM.'),
  end: clockTime(`${TIME_OF_DAY}|24:00`, 'When it is let go. A time that is not after `start` is on the next day.'),
  replicas: replicas('How many workspaces there is room for.'),
})
export type Window = Static<typeof Window>

export const HeadroomSpec = Type.Object({
  class: DnsName({ default: 'default', description: 'The WorkspaceClass whose workspaces the room is for.' }),
  size: Type.Optional(DnsLabel({ description: "One of the class's sizes. Default: its first." })),
  replicas: replicas('How many workspaces there is room for at all times.', { default: 0 }),
  timeZone: Type.String({
    default: 'UTC',
    minLength: 1,
    maxLength: 64,
    description: 'The IANA time zone of the windows, such as Europe/Berlin.',
  }),
  leadMinutes: Type.Integer({
    minimum: 0,
    maximum: MOST_LEAD_MINUTES,
    default: 10,
    description: 'How long before a window its placeholders are made: the time that a node takes to be ready.',
  }),
  windows: Type.Array(Window, {
    default: [],
    maxItems: 336,
    description: 'Weekly times with more room. Where they overlap, the largest counts.',
  }),
  zones: Type.Optional(
    Type.Array(
      Type.String({ pattern: '^[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?$', maxLength: 63, expected: 'a zone name' }),
      {
        maxItems: 16,
        description: 'Zones that each get an equal share. Without them, spreading is only a preference.',
        ...celRules({ rule: 'self.all(a, self.exists_one(b, a == b))', message: 'each zone may be named once' }),
      },
    ),
  ),
  prePull: Type.Optional(
    Type.Object(
      {
        images: Type.Array(Type.String({ minLength: 1 }), {
          default: [],
          maxItems: 32,
          description: "Images beside the class's own, such as those of common devfiles.",
        }),
      },
      { description: "If present, the class's images are pulled to every node that its workspaces can run on." },
    ),
  ),
  image: Type.String({
    minLength: 1,
    default: 'registry.k8s.io/pause:3.10',
    description: "What placeholders run. The class's `imageMirrors` apply.",
  }),
  imagePullSecrets: Type.Optional(
    Type.Array(DnsName(), { description: "Secrets in the namespace leasehold-headroom. Default: the class's names." }),
  ),
})
export type HeadroomSpec = Static<typeof HeadroomSpec>

export const HeadroomStatus = Type.Object({
  replicas: Type.Integer({ description: 'How many placeholders are wanted now.' }),
  readyReplicas: Type.Integer({ description: 'How many of them are running on a node.' }),
  nextChange: Type.Optional(Type.String({ description: 'When `replicas` next changes.' })),
  nextReplicas: Type.Optional(Type.Integer({ description: 'What it changes to.' })),
  pulled: Type.Optional(Type.String({ description: 'How many of the nodes have all the images, such as 11/12.' })),
})
export type HeadroomStatus = Static<typeof HeadroomStatus>

export type Headroom = Resource<HeadroomSpec, HeadroomStatus>
