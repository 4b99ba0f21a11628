import { repositoryKey } from '../../../hooks/workspace/index.ts'
import { type Part, partsOf } from '../../client/source/devfile/read.ts'
import { isRecord } from '../../sdk/index.ts'

export const within = (part: unknown, key: string) => (part as Part | undefined)?.[key]

/** A devfile's first repository. Any tenant can store any devfile, so no shape or size may fail or slow this. */
export function repositoryIn(devfile: unknown): string | undefined {
  const remotes = within(partsOf(within(devfile, 'projects'))[0]?.git, 'remotes')
  const [url] = isRecord(remotes) ? Object.values(remotes) : []
  return typeof url === 'string' && url.length <= 300 ? repositoryKey(url) : undefined
}
