import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Ready: {
    Running: 'It is usable, and nothing has failed.',
    CloneFailed: 'It is usable, but a project could not be fetched.',
    ContainerFailed: 'It is usable, but a container other than the main one cannot start or keeps exiting.',
    DotfilesFailed: 'It is usable, but the dotfiles could not be installed.',
    EditorFailed: 'Its shell is usable, but the editor does not start.',
    EditorSettingsFailed: "It is usable, but the editor's tasks and settings could not be written.",
    ExtensionFailed: 'It is usable, but an extension could not be installed.',
    ImagePullFailed: 'It is usable, but the image of a container other than the main one cannot be pulled.',
    OutOfMemory: 'It is usable again, but a container was ended for using up its memory.',
    PostStartFailed: 'It is usable, but a `postStart` command failed. `status.problems` has its last lines.',
    SetupFailed: 'It is usable, but some other step of its set-up failed.',
    SubmoduleFailed: "It is usable, but a project's submodule could not be fetched.",
    LfsFailed: "It is usable, but a project's Git LFS files could not be fetched.",
  },
  Resting: {
    Stopped: 'It has no pod, and its files are kept. `status.lastStop` says why.',
  },
  Reconciling: {
    ClaimRefused:
      'Its claim has not appeared: it may be over quota or against a policy. The `SyncError` event says which.',
    Evicted: 'Its pod was lost. A new one follows after a delay that doubles, up to five minutes.',
    PodRefused:
      'Its pod has not appeared: it may be over quota, against a policy or in a frozen tenant. The `SyncError` event says which.',
    Preparing: 'Its init containers run, or their images are being pulled.',
    PullingImages: 'Its pod has a node, which attaches the volume and pulls the images.',
    Restarting: 'Its old pod is ending, and a new one follows.',
    SettingUp: 'It fetches projects, runs `postStart` commands and starts the editor.',
    Starting: 'Its claim and pod are being made.',
    Stopping: 'Its pod is ending.',
    WaitingForNode: 'No node has room for its pod yet, or its node does not answer.',
    WaitingForVolume: 'Its claim has no volume yet, or no node can reach that volume.',
  },
  Stalled: {
    ContainerFailed: 'A container cannot start, or keeps exiting. `leasehold logs` has its output.',
    EditorNotFound: 'Its class has no editor of that name.',
    ImagePullFailed: "An image cannot be pulled. Check its name, and the namespace's pull secrets.",
    InvalidDevfile: 'The devfile has a mistake, at the field that the message names.',
    InvalidTimeZone: '`spec.schedule.timeZone` is not an IANA time zone.',
    OutOfMemory: 'A container keeps using up its memory. Choose a larger size, or raise its `memoryLimit`.',
    SizeNotFound: "Its class has no size of that name, or none that meets the devfile's requirements.",
    StartTimeout: "It was not ready within its class's start timeout. The pod stays, and may yet come up.",
    WorkspaceClassInvalid: 'Its class has a mistake.',
    WorkspaceClassNotFound: 'Its class does not exist.',
    WouldHideFiles: 'The change would mount something else over the files on its claim, so it is not made.',
  },
}
