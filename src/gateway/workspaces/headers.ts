import type { IncomingMessage } from 'node:http'
import { DOOR_HEADER, PASS_HEADER } from '../../agent/pass.ts'
import { HOP_BY_HOP } from '../../relay/relay.ts'
import { Refusal } from '../../server/refusal.ts'
import { confined, withoutOurs } from '../cookies.ts'

/** The last two could be a visitor's own words on where the request was sent. */
const NOT_SENT = new Set([
  ...HOP_BY_HOP,
  PASS_HEADER,
  'proxy-authorization',
  'x-forwarded-proto',
  'x-forwarded-host',
  'forwarded',
])

const OPENER = 'cross-origin-opener-policy'

/** These would reach past the workspace's origin: to the site's cookies, its connections, or nginx in front of us. */
const NOT_RETURNED = new Set([
  ...HOP_BY_HOP,
  'clear-site-data',
  'alt-svc',
  'x-accel-redirect',
  'origin-agent-cluster',
  OPENER,
])

/** Without the second, pages that both set `document.domain` could script each other. */
const ISOLATION = ['Content-Security-Policy', "frame-ancestors 'self'", 'Origin-Agent-Cluster', '?1']

export function requestHeaders({ rawHeaders, headers }: IncomingMessage, pass: string, isUpgrade: boolean): string[] {
  const sent = [PASS_HEADER, pass, 'X-Forwarded-Proto', 'https']
  if (isUpgrade) sent.push('Connection', 'Upgrade', 'Upgrade', 'websocket')
  const cookie = withoutOurs(headers.cookie ?? '')
  if (cookie) sent.push('Cookie', cookie)
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] as string
    const lower = name.toLowerCase()
    if (lower !== 'cookie' && !NOT_SENT.has(lower)) sent.push(name, rawHeaders[index + 1] as string)
  }
  return sent
}

function doorsRefusal(verdict: string): Refusal {
  if (verdict === 'unreachable') {
    return new Refusal(502, 'Nothing answers on this port of the workspace. Start the program, then reload.')
  }
  return new Refusal(502, "The workspace refused the gateway's pass. The clocks of their nodes may differ.")
}

export function replyHeaders({ rawHeaders, headers }: IncomingMessage): string[] {
  // Whoever opened the tab keeps no handle on it. An app may be stricter still.
  const opener = headers[OPENER] === 'same-origin' ? 'same-origin' : 'same-origin-allow-popups'
  const returned = [...ISOLATION, OPENER, opener]
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const [name, value] = [rawHeaders[index] as string, rawHeaders[index + 1] as string]
    const lower = name.toLowerCase()
    if (lower === DOOR_HEADER) throw doorsRefusal(value)
    if (lower !== 'set-cookie') {
      if (!NOT_RETURNED.has(lower)) returned.push(name, value)
    } else if (confined(value)) returned.push(name, confined(value))
  }
  return returned
}
