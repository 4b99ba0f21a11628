import type { Volume, VolumeMount } from 'kubernetes-types/core/v1.js'
import type { Devfile } from './devfile/schema.ts'
import type { Plan } from './plan.ts'

// The names and paths that images made for DevWorkspace Operator expect.

/** On a pod: its devfile, as JSON, which is YAML too. */
export const DEVFILE_ANNOTATION = 'leasehold.dev/devfile'
/** Under `dynamic-apply` it is stored twice, and a pod's annotations may take 256 KiB together. */
const LARGEST = 32 * 1024
const FOLDER = '/devworkspace-metadata'
const [ORIGINAL, FLATTENED] = ['original.devworkspace.yaml', 'flattened.devworkspace.yaml']

export const METADATA_MOUNT: VolumeMount = { name: 'metadata', mountPath: FOLDER }
export const METADATA_VOLUME: Volume = {
  name: METADATA_MOUNT.name,
  downwardAPI: {
    items: [ORIGINAL, FLATTENED].map((path) => ({
      path,
      fieldRef: { fieldPath: `metadata.annotations['${DEVFILE_ANNOTATION}']` },
    })),
  },
}

/** The devfile as a DevWorkspace's `template` has it. Its fields come in the same order however they were written. */
export function templateText({ schemaVersion: _, metadata: __, ...template }: Devfile, warnings: string[]): string {
  const sorted = (_key: string, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value
  const whole = JSON.stringify({ components: [], projects: [], ...template }, sorted)
  if (Buffer.byteLength(whole) <= LARGEST) return whole
  warnings.push(`${FOLDER} has only the projects' names, because the devfile is larger than ${LARGEST / 1024} KiB`)
  return JSON.stringify({ components: [], projects: (template.projects ?? []).map(({ name }) => ({ name })) })
}

/** As Go writes a duration, with -1 for never. */
function duration(seconds: number): string {
  if (seconds === 0) return '-1'
  return seconds % 60 === 0 ? `${seconds / 60}m` : `${seconds}s`
}

export function identityEnv({ workspace, class: { userNamespace } }: Plan): Record<string, string> {
  const { name, namespace = '', uid = '' } = workspace.metadata
  return {
    DEVWORKSPACE_NAME: name,
    DEVWORKSPACE_NAMESPACE: namespace,
    DEVWORKSPACE_ID: `workspace${uid.replaceAll('-', '').slice(0, 16)}`,
    ...(userNamespace && { HOST_USERS: 'false' }),
  }
}

export function metadataEnv({ workspace, class: { idle } }: Plan): Record<string, string> {
  return {
    DEVWORKSPACE_CREATOR: workspace.spec.owner ?? '',
    DEVWORKSPACE_IDLE_TIMEOUT: duration(idle.seconds),
    DEVWORKSPACE_METADATA: FOLDER,
    DEVWORKSPACE_ORIGINAL_DEVFILE: `${FOLDER}/${ORIGINAL}`,
    DEVWORKSPACE_FLATTENED_DEVFILE: `${FOLDER}/${FLATTENED}`,
  }
}
