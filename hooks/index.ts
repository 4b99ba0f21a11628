import type { Hook } from 'leasehold/sdk'

/** The hooks that Leasehold ships. */
export const hooks: Hook[] = []
