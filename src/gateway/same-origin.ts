import type { IncomingMessage } from 'node:http'
import { Refusal } from '../server/refusal.ts'

type Asked = Pick<IncomingMessage, 'method' | 'headers'>

/** The browser is loading a page into a tab, so a redirect to sign-in can be followed. */
export function isNavigation({ method, headers }: Asked): boolean {
  const mode = headers['sec-fetch-mode']
  if (method !== 'GET' || headers.upgrade) return false
  return mode === undefined ? Boolean(headers.accept?.includes('text/html')) : mode === 'navigate'
}

function isOwn(request: Asked, origin: string): boolean {
  const { method, headers } = request
  const site = headers['sec-fetch-site']
  if (headers.upgrade) return headers.origin === origin
  if (site === 'same-origin') return true
  // What is typed, and a link from anywhere that takes the whole tab.
  if (site)
    return method === 'GET' && (site === 'none' || (isNavigation(request) && headers['sec-fetch-dest'] === 'document'))
  return headers.origin === undefined ? method === 'GET' || method === 'HEAD' : headers.origin === origin
}

/** SameSite cookies are no help here: all our hosts are one site, and browsers send cookies between them. */
export function refuseOtherOrigins(request: Asked, origin: string): void {
  if (!isOwn(request, origin)) throw new Refusal(403, 'This request came from another origin, so it is refused.')
}

/** Another origin's script sent the tab here, with no click. What only that asked for must wait for one. */
export function isUnprompted({ headers }: Asked, ...trusted: string[]): boolean {
  const site = headers['sec-fetch-site']
  if ((site !== 'same-site' && site !== 'cross-site') || headers['sec-fetch-user'] === '?1') return false
  return !trusted.some((origin) => headers.referer?.startsWith(`${origin}/`))
}
