import type { Hook, Reasons, State } from 'leasehold/sdk'
import { phasesOf } from './composite-controller.ts'

/** Those that the SDK gives, whatever the hook. */
export const SDK_REASONS = {
  Ready: { Ready: 'Everything is in place.' },
  Reconciling: {
    WaitingForPolicies: 'Its admission policies are not all in force yet, so no child is made. Finish the install.',
    HandedOver: 'It has left this instance before its first sync, and waits for the one that its labels select.',
    Finalizing: 'It is being deleted. The message names what must go first.',
  },
  Stalled: {
    InvalidName: 'Its name is not a DNS label. Make it again under another.',
    InvalidSpec: 'The field that the message names has a value that cannot be used.',
    HookError: "The hook failed, which is a bug. Its children are held, and the hook server's log has the place.",
  },
} satisfies Reasons

export interface Reason {
  state: State['type']
  reason: string
  meaning: string
}

const STATES = ['Ready', 'Resting', 'Reconciling', 'Stalled'] as const

/** Every reason that a hook's parent can have. A hook's own wording goes over the SDK's. */
export function reasonsOf(hook: Hook): Reason[] {
  const { WaitingForPolicies } = SDK_REASONS.Reconciling
  const general: Reasons = {
    // A hook that names its own ready states does not give the plain one.
    Ready: hook.behaviour.reasons?.Ready ? {} : SDK_REASONS.Ready,
    Reconciling: phasesOf(hook).includes('finalize') ? SDK_REASONS.Reconciling : { WaitingForPolicies },
    Stalled: SDK_REASONS.Stalled,
  }
  return STATES.flatMap((state) =>
    Object.entries({ ...general[state], ...hook.behaviour.reasons?.[state] })
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([reason, meaning]) => ({ state, reason, meaning })),
  )
}
