// The agent loads this file too.
import { RUN_ROOT } from './layout.ts'

/** Exists in a pod that lacks one of its projects. */
export const UNFETCHED = `${RUN_ROOT}/unfetched`

/** A shell line for start commands. What they wrote into an empty project would keep it from ever being fetched. */
export function skipIfUnfetched(flag = UNFETCHED): string {
  return `[ ! -e ${flag} ] || { echo 'Skipped, because a project could not be fetched'; exit 0; }`
}
