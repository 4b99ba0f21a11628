import type { Pod } from 'leasehold/sdk'
import { parseRecord } from './lifecycle.ts'

export function variableIn({ spec }: Pod, container: string, name: string): string | undefined {
  return spec?.containers.find((each) => each.name === container)?.env?.find((entry) => entry.name === name)?.value
}

/** The settings that one of our own containers was started with. */
export function configIn<Config>(pod: Pod, container: string, name: string): Config | undefined {
  return parseRecord(variableIn(pod, container, name)) as Config | undefined
}
