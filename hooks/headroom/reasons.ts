import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Reconciling: {
    PlaceholdersRefused: 'The API server refuses its placeholder pods. The message is that refusal.',
    WaitingForChildren: 'The named child is not in place yet.',
    WaitingForPlaceholders: 'Some placeholders wait for a node or for their image, as they do while the cluster grows.',
  },
  Stalled: {
    CannotPreempt: "Its class's workspaces have a PriorityClass that could not evict a placeholder.",
    EditorNotFound: "Its class's default editor is not one of that class's editors.",
    InvalidTimeZone: '`spec.timeZone` is not an IANA time zone.',
    SizeNotFound: 'Its class has no size of that name.',
    WorkspaceClassInvalid: 'Its class has a mistake.',
    WorkspaceClassNotFound: 'Its class does not exist.',
    ZoneNotAllowed: 'It names a zone that its class keeps workspaces out of.',
  },
}
