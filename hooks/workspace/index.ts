import { workspaceHook } from './hook.ts'
import type { Workspace as WorkspaceObject } from './schema.ts'

export * from './access.ts'
export { type ClassSpec, WorkspaceClass } from './class.ts'
export { ATTRIBUTES, type Devfile } from './devfile/schema.ts'
export { type Door, doorOf } from './door.ts'
export { lastUsed } from './last-used.ts'
export { AGENT_CONTAINER, DOOR_PORT, PROFILE_KEYS, PROFILE_SECRET, type Problem, STEP_PREFIX } from './layout.ts'
export {
  type Action,
  ANNOTATIONS,
  claimName,
  hasAnswered,
  intentOf,
  podName,
  requestOf,
  requestPatch,
  trashedAt,
  trashedSpec,
  trashPatch,
  WORKSPACE_LABEL,
} from './lifecycle.ts'
export { mirrored } from './network.ts'
export { type Guest, opensFor } from './owner.ts'
export { planOf } from './plan.ts'
export { podTemplate } from './pod.ts'
export * from './pruning.ts'
export { repositoriesOf, repositoryKey } from './repositories.ts'
export type { Phase, WorkspaceSpec, WorkspaceStatus } from './schema.ts'
export { workspaceHook }

export type Workspace = WorkspaceObject
export const Workspace = workspaceHook.parent
