import { type AgentConfig, RUN_ROOT } from '../../hooks/workspace/layout.ts'

const METADATA = `${RUN_ROOT}/metadata`
export const FLATTENED_DEVFILE = `${METADATA}/flattened.devworkspace.yaml`
export const DEVWORKSPACE_ENV = { DEVWORKSPACE_METADATA: METADATA, DEVWORKSPACE_FLATTENED_DEVFILE: FLATTENED_DEVFILE }

/** Launchers made for DevWorkspace Operator read this file to learn which folders to open. JSON is YAML. */
export function flattenedDevfile({ projects = [] }: AgentConfig): string {
  const listed = projects.map(({ path, remotes, zip }) => ({
    name: path,
    ...(remotes ? { git: { remotes: Object.fromEntries(remotes) } } : { zip: { location: zip } }),
  }))
  return JSON.stringify({ projects: listed, components: [] }, undefined, 2)
}
