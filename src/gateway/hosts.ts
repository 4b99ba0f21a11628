import { createHash } from 'node:crypto'
import { toLabel } from '../client/source/names.ts'
import { DNS_NAME_PATTERN } from '../sdk/names.ts'

const HOME = 'home'
const ID_LENGTH = 16
const LONGEST_NAME = 63 - '-65535-'.length - ID_LENGTH
const WORKSPACE_LABEL = new RegExp(`^[a-z0-9][a-z0-9-]*-[0-9a-f]{${ID_LENGTH}}$`)

/** What a workspace's hosts are made from. */
export interface Named {
  name: string
  uid?: string
}

/** From the UID, which no user chooses, so that a namesake never inherits an origin's storage or service worker. */
export function idOf({ uid = '' }: Named): string {
  return createHash('sha256').update(uid).digest('hex').slice(0, ID_LENGTH)
}

export const idIn = (label: string) => label.slice(-ID_LENGTH)

/** `NAME-ID` for the editor, and `NAME-PORT-ID` for an endpoint. */
export function labelOf(workspace: Named, port?: number): string {
  return [toLabel(workspace.name, LONGEST_NAME), ...(port ? [port] : []), idOf(workspace)].join('-')
}

/** The inverse of `labelOf`. Undefined for a label that is not this workspace's. */
export function placeIn(label: string, workspace: Named): { port?: number } | undefined {
  if (label === labelOf(workspace)) return {}
  const port = Number(label.split('-').at(-2))
  return port > 0 && label === labelOf(workspace, port) ? { port } : undefined
}

/** A path and query that cannot be read as another host's address. Anything else gives the root. */
export function localPath(given: unknown): string {
  return typeof given === 'string' && given.length <= 2000 && /^\/(?![/\\])[!-~]*$/.test(given) ? given : '/'
}

/** The names under the one wildcard. */
export class Hosts {
  /** Without the port. */
  readonly domain: string
  /** The host of the gateway's own pages, as browsers send it. */
  readonly homeHost: string
  readonly home: string
  readonly #suffix: string

  constructor(given: string) {
    const bare = given.trim().replace(/^(?:https:\/\/)?(?:\*\.)?|\/$/g, '')
    const url = URL.canParse(`https://${bare}`) ? new URL(`https://${bare}`) : undefined
    if (
      !url ||
      url.href !== `https://${url.host}/` ||
      !new RegExp(DNS_NAME_PATTERN).test(url.hostname) ||
      !/\.[a-z]/.test(url.hostname)
    ) {
      throw new Error(`--domain: expected the domain of the wildcard host, such as dev.example.com, not "${given}"`)
    }
    this.domain = url.hostname
    this.#suffix = `.${url.host}`
    this.homeHost = HOME + this.#suffix
    this.home = this.originOf(HOME)
  }

  originOf(label: string): string {
    return `https://${label}${this.#suffix}`
  }

  /** The first label of a host that could be a workspace's. */
  labelIn(host = ''): string | undefined {
    const label = host.endsWith(this.#suffix) ? host.slice(0, -this.#suffix.length) : ''
    return label.length <= 63 && WORKSPACE_LABEL.test(label) ? label : undefined
  }
}
