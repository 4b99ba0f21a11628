import type { KubeObject } from 'leasehold/sdk'
import type { Project } from './layout.ts'
import { parseRecord } from './lifecycle.ts'

/** On a claim: the repository of each project folder, as JSON. */
export const REPOSITORIES = 'leasehold.dev/repositories'

/** One name for the HTTPS and SSH addresses of a repository, such as `git.example.com/team/app`. It has no credentials. */
export function repositoryKey(url: string): string {
  const address = url.trim()
  const [, host = '', path = address] =
    /^[a-z][a-z\d+.-]*:\/\/(?:[^/]*@)?([^/?#]*)([^?#]*)/i.exec(address) ??
    /^(?:[^/]*@)?([^/:]+):(.*)/.exec(address) ??
    []
  const parts = [host.toLowerCase().replace(/:\d*$/, ''), ...path.split('/').filter(Boolean)]
  return parts.join('/').replace(/\.git$/, '')
}

export function repositoriesIn(projects: Project[]): Record<string, string> {
  return Object.fromEntries(
    projects.map(({ path, remotes, zip }) => [path, repositoryKey(zip ?? remotes?.[0]?.[1] ?? '')]),
  )
}

/** The `repositoryKey` of each folder below the projects root. A project that has left the devfile stays, as its files do. */
export function repositoriesOf(claim: KubeObject): Record<string, string> | undefined {
  const record = parseRecord(claim.metadata.annotations?.[REPOSITORIES])
  return record && Object.fromEntries(Object.entries(record).map(([folder, key]) => [folder, String(key)]))
}
