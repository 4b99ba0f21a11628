import type { Hook } from 'leasehold/sdk'
import { workspaceHook } from './workspace/index.ts'

/** The hooks that Leasehold ships. */
export const hooks: Hook[] = [workspaceHook]
