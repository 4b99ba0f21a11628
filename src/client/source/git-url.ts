import { repositoryKey as recordedKey } from '../../../hooks/workspace/repositories.ts'

/** A repository, and a place in it, as an address names them. */
export interface GitAddress {
  /** What to clone. It holds no password or token. */
  url: string
  /** The same with any credentials that were typed, for use on this machine only. */
  fetchUrl: string
  revision?: string
  /** `REVISION/PATH` from a web page's address. Only the repository knows where the one ends. */
  revisionAndPath?: string
  path?: string
}

const SCHEME = /^(?:git\+)?(https?|ssh|git):\/\//i
// One letter before the colon is a Windows drive, and two colons would name a program for Git to run.
const SCP_LIKE = /^(?:[\w.+~][\w.+~-]*@)?\w[\w.-]+:(?!:|\/\/)[^\s]+$/
const BARE_HOST = /^[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?::\d+)?\/[^/\s]+\/[^/\s]/i

/** `user:password@host/path`. Git would take it for a path on the host "user", and so keep the password. */
const PASSWORD_BEFORE_HOST = /^[^/]*:.*(?<!\.git)@[^@/]+[/:]/s

const ENDING = /(?<!\/)(?:\/?\.git)?\/*$/

type Place = Pick<GitAddress, 'revision' | 'revisionAndPath' | 'path'>

/** The pages of GitLab, Gitea, GitHub and Bitbucket. The first group is the repository. */
const PAGES: [RegExp, (rest: string) => Place][] = [
  [/^(.+?)\/-\/merge_requests\/(\d+)/, (number) => ({ revision: `refs/merge-requests/${number}/head` })],
  [/^(.+?)\/-\/(?:tree|blob|raw|commits?|tags)\/(.+)/, (revisionAndPath) => ({ revisionAndPath })],
  [/^(.+?)\/-\/(.*)/, () => ({})],
  [/^(\/[^/]+\/[^/]+)\/pulls?\/(\d+)/, (number) => ({ revision: `refs/pull/${number}/head` })],
  [/^(\/[^/]+\/[^/]+)\/(?:src|raw)\/(?:branch|tag|commit)\/(.+)/, (revisionAndPath) => ({ revisionAndPath })],
  [/^(\/[^/]+\/[^/]+)\/(?:tree|blob|src|commits?|releases\/tag)\/(.+)/, (revisionAndPath) => ({ revisionAndPath })],
]

const withoutRefsPrefix = (ref: string) => ref.replace(/^refs\/(?:heads|tags)\//, '')

function readPage({ pathname, searchParams, hostname }: URL): Place & { repository: string } {
  const path = pathname.replace(/\/+$/, '')
  if (path.endsWith('.git')) return { repository: path }
  if (path.includes('/_git/')) {
    // Azure DevOps writes GB before a branch, GT before a tag and GC before a commit.
    const revision = searchParams.get('version')?.slice(2)
    return { repository: path, revision, path: searchParams.get('path')?.replace(/^\//, '') }
  }
  const bitbucket = /^(.*)\/projects\/([^/]+)\/repos\/([^/]+)(?:\/browse\/?(.*))?$/.exec(path)
  if (bitbucket) {
    const [, base, project = '', name, inner] = bitbucket
    const revision = withoutRefsPrefix(searchParams.get('at') ?? '')
    return { repository: `${base}/scm/${project.toLowerCase()}/${name}.git`, revision, path: decodeURI(inner ?? '') }
  }
  for (const [pattern, place] of PAGES) {
    const [, repository, rest = ''] = pattern.exec(path) ?? []
    if (repository) return { repository, ...place(withoutRefsPrefix(decodeURIComponent(rest))) }
  }
  return { repository: hostname === 'github.com' ? path.split('/').slice(0, 3).join('/') : path }
}

function readWebAddress(text: string, revision: string | undefined): GitAddress {
  const url = new URL(text)
  const { repository, ...place } = readPage(url)
  // On a page, what follows # is a heading or a line.
  const isPage = url.search !== '' || place.revision || place.revisionAndPath || revision === 'readme'
  const credentials = url.username || url.password ? `${url.username}:${url.password}@` : ''
  return {
    ...place,
    url: url.origin + repository,
    fetchUrl: `${url.protocol}//${credentials}${url.host}${repository}`,
    revision: place.revision || (isPage ? undefined : revision),
  }
}

export function hasScheme(text: string): boolean {
  return /^[a-z][a-z0-9+]+:\/\//i.test(text)
}

/** Undefined when the text is no remote address. A revision may follow `#`, or `@` after `.git`. */
export function parseGitAddress(typed: string): GitAddress | undefined {
  const trimmed = typed.trim()
  const text = BARE_HOST.test(trimmed) ? `https://${trimmed}` : trimmed.replace(/^git\+/, '')
  const [, address = text, revision] = /^([^#]*)#(.*)$/.exec(text) ?? /^(.*\/[^@]*\.git)@([^:]+)$/.exec(text) ?? []
  const scheme = SCHEME.exec(address)?.[1]?.toLowerCase()
  if (scheme?.startsWith('http')) {
    try {
      return readWebAddress(address, revision || undefined)
    } catch {
      // The address is not repeated: it may hold a token.
      throw new Error('the source is not a valid URL')
    }
  }
  const withoutPassword = (given: string) => given.replace(/^([a-z]+:\/\/[^/:@]*):[^/#]*@/i, '$1@')
  if (PASSWORD_BEFORE_HOST.test(withoutPassword(text).replace(SCHEME, ''))) {
    throw new Error(
      'the address seems to hold a password or token. Leave that out, and start it with https:// or ssh://',
    )
  }
  if (!scheme && !SCP_LIKE.test(address)) return undefined
  const url = withoutPassword(address)
  return { url, fetchUrl: url, revision: revision || undefined }
}

/** `host/team/app`, the same for a repository's HTTPS and SSH addresses. */
export function repositoryKey(url: string): string {
  return recordedKey(url).toLowerCase()
}

/** The folder that `git clone` would make. */
export function repositoryName(url: string): string {
  const last = url.replace(ENDING, '').replace(/^.*[/:]/, '')
  return last.replaceAll('%20', '-').replace(/[^\w.-]+/g, '-')
}
