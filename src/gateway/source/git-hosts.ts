import { proxyFor } from '../../client/proxy.ts'
import { hasScheme, parseGitAddress } from '../../client/source/git-url.ts'
import { Refusal } from '../../server/refusal.ts'

/** `host`, or `host:port` for a port other than 443, as `URL.host` has it. */
export function gitHost(given: string): string {
  const address = hasScheme(given) ? given : `https://${given}`
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url && url.href === `https://${url.host}/` && !url.host.includes('*')) return url.host
  throw new Error(`--git-hosts: expected a host such as github.com or git.example.com:8443, not "${given}"`)
}

export function notListed(host: string, listed: string[]): string {
  return `${host} is not among the Git hosts that your administrator lists: ${listed.join(', ') || 'there are none'}.`
}

/** The host of an address, in forms so plain that Git and ssh cannot read another one in them. */
const REACHABLE = [
  /^https:\/\/([^/@\\]+)\//,
  /^ssh:\/\/(?:\w[\w.-]*@)?(\w[\w.-]*?(?::\d+)??)(?::22)?\/[\w./~+-]+$/,
  /^(?:\w[\w.-]*@)?(\w[\w.-]+):[\w/~][\w./~+-]*$/,
]

/** Throws unless this is an HTTPS or SSH address on a listed host. So it is never a path on this machine. */
export function refuseUnlisted(source: string, listed: string[], classEnv: NodeJS.ProcessEnv = {}): void {
  // Such an address could also be read as a way out of the empty folder in which it is resolved.
  const address = /^[/.]|\/\.\.(?:\/|$)/.test(source) ? undefined : parseGitAddress(source)
  if (address && address.url !== address.fetchUrl) {
    throw new Refusal(400, 'Leave credentials out of the address. Store a token under Settings.')
  }
  const url = address?.url ?? ''
  const forms = hasScheme(url) ? REACHABLE.slice(0, 2) : REACHABLE.slice(2)
  const host = forms.map((form) => form.exec(url)?.[1]?.toLowerCase()).find(Boolean)
  if (!host) throw new Refusal(400, 'Expected the HTTPS or SSH address of a Git repository.')
  if (!listed.includes(host)) throw new Refusal(403, notListed(host, listed))
  if (!url.startsWith('https:') && proxyFor(new URL(`https://${host}`), classEnv)) {
    throw new Refusal(
      400,
      `This class reaches ${host} through a proxy, which SSH does not use. Give the HTTPS address.`,
    )
  }
}
