import { askIn, hasChanges } from './folder-git.ts'
import { parseGitAddress } from './git-url.ts'

export interface Repository {
  url: string
  revision?: string
}

/** What a workspace must clone to match a checkout, with a warning for whatever the remote does not have. */
export async function repositoryOf(root: string, warn: (text: string) => void): Promise<Repository | undefined> {
  const ask = (...args: string[]) => askIn(root, ...args)
  const [branch, remotes = '', changes] = await Promise.all([
    ask('symbolic-ref', '--quiet', '--short', 'HEAD'),
    ask('remote'),
    hasChanges(root),
  ])
  const names = remotes.split('\n')
  const [tracked, upstream] = await Promise.all(['remote', 'merge'].map((k) => ask('config', `branch.${branch}.${k}`)))
  const remote = [tracked, 'origin', names[0]].find((name) => name && names.includes(name))
  const url = remote && parseGitAddress((await ask('remote', 'get-url', '--', remote)) ?? '')?.url
  if (!url) return undefined
  if (changes !== false) warn('uncommitted changes stay on this machine: the workspace clones the remote')
  const unpushed = Number(await ask('rev-list', '--count', 'HEAD', '--not', `--remotes=${remote}`))
  if (unpushed > 0)
    warn(`${unpushed} commit${unpushed > 1 ? 's' : ''} that ${remote} lacks will not be in the workspace`)
  if (!branch) return { url, revision: unpushed === 0 ? await ask('rev-parse', 'HEAD') : undefined }
  for (const revision of [branch, upstream?.replace('refs/heads/', '')]) {
    if (revision && (await ask('rev-parse', '--verify', `refs/remotes/${remote}/${revision}`))) return { url, revision }
  }
  warn(`the branch ${branch} is not on ${remote}, so the workspace gets the default branch`)
  return { url }
}
