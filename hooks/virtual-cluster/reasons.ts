import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Resting: {
    Paused: 'Its control plane and workloads are stopped, and its data is kept.',
  },
  Reconciling: {
    Pausing: 'Its control plane or workloads are still ending.',
    Restarting: "Its control plane's old pod is ending, and a new one follows.",
    Starting: "Its control plane's pod is not ready yet. The message says what holds it up.",
    WaitingForChildren: 'The named child is not in place yet.',
  },
  Stalled: {
    DataAmbiguous: 'More than one claim is linked to it. The message says how to choose.',
    DataBeingDeleted: 'Its claim is being deleted, and goes when the control plane stops.',
    DataNotFound: 'It is to take up a claim that is not linked to it. The message says how to link it.',
    DowngradeRefused: 'Its data was written by a later Kubernetes version than `spec.version`.',
    SizeNotOffered: 'Its class has no size of that name.',
    VersionNotOffered: 'Its class lacks a Kubernetes version that it needs.',
    VirtualClusterClassInvalid: 'Its class has a mistake.',
    VirtualClusterClassNotFound: 'Its class does not exist.',
  },
}
