import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Reconciling: {
    Pausing: 'Its control plane is stopping.',
    Restarting: 'Its pod is being replaced, after an edit, an upgrade or a failure.',
    Starting: 'The named pod is not ready yet. The message says what holds it up.',
    WaitingForChildren: 'The named child is not in place yet.',
  },
  Resting: { Paused: 'The control plane and its workloads are stopped, as asked.' },
  Stalled: {
    DataAmbiguous: 'It has several claims, and nothing says which one to use.',
    DataBeingDeleted: 'Someone has deleted the claim with its database, which goes when the control plane stops.',
    DataNotFound: 'The claim that it was to be restored from is not linked to it.',
    DowngradeRefused: 'A higher version than `spec.version` has written to its data.',
    SizeNotOffered: 'Its class has no size of that name.',
    VersionNotOffered: 'Its class lacks `spec.version`, or a version on the way there.',
    VirtualClusterClassInvalid: 'Its class has a mistake.',
    VirtualClusterClassNotFound: 'Its class does not exist.',
  },
}
