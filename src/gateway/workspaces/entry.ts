import { createHash, randomBytes } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { FastifyInstance } from 'fastify'
import { Refusal } from '../../server/refusal.ts'
import { cookiesIn, NONCE_COOKIE, SESSION_COOKIE, setCookie, ticketCookie } from '../cookies.ts'
import { type Hosts, localPath, placeIn } from '../hosts.ts'
import { fieldsIn } from '../pages/forms.ts'
import type { Context } from '../site.ts'
import type { Catalogue } from './catalogue.ts'
import { notYours, workspaceToOpen } from './rights.ts'
import type { Admission } from './stay.ts'

// How a session reaches a workspace's host: that host sets a nonce, the gateway's own host answers it with a ticket,
// and the two together buy a cookie for that host alone. The ticket comes in halves. One is a cookie of the domain,
// which any other server under that domain could get. The other is in the address, which the workspace's service
// worker could read.

export const ENTRY_PATH = '/.leasehold/enter'
const NONCE_SECONDS = 1200
const TICKET_SECONDS = 60

const hashOf = (nonce: string) => createHash('sha256').update(nonce).digest('base64url')

const ticketName = (half: string) => ticketCookie(hashOf(half).slice(0, 12))

function setTicket(half: string, ticket: string, seconds: number, { domain }: Hosts): string {
  return setCookie(ticketName(half), ticket, seconds, { domain, path: ENTRY_PATH })
}

export function redirect(response: ServerResponse, location: string, cookie?: string | string[]): void {
  response
    .writeHead(303, { Location: location, 'Cache-Control': 'no-store', ...(cookie && { 'Set-Cookie': cookie }) })
    .end()
}

export function askForTicket(incoming: IncomingMessage, response: ServerResponse, label: string, { hosts }: Context) {
  // Several tabs may be on their way at once.
  const known = cookiesIn(incoming.headers.cookie)[NONCE_COOKIE]
  const nonce = known && /^[\w-]{43}$/.test(known) ? known : randomBytes(32).toString('base64url')
  const query = new URLSearchParams({ host: label, nonce: hashOf(nonce), path: localPath(incoming.url) })
  redirect(response, `${hosts.home}/enter?${query}`, setCookie(NONCE_COOKIE, nonce, NONCE_SECONDS))
}

export function addTicketRoute(
  app: FastifyInstance,
  { account, hosts, keys, log, now }: Context,
  catalogue: Catalogue,
) {
  app.get('/enter', async ({ query, visitor }, reply) => {
    const { host: label = '', nonce = '', path } = fieldsIn(query)
    const entry = catalogue.atLabel(label)
    if (!entry || !placeIn(label, entry)) throw notYours()
    const ref = { name: entry.name, namespace: entry.namespace }
    await workspaceToOpen(visitor, ref, account)
    log.info({ user: visitor.identity.username, ...ref, host: label }, 'opened')
    const half = randomBytes(32).toString('base64url')
    const purpose = `${label} ${nonce.slice(0, 43)} ${half}`
    const ticket = await keys.seal(purpose, { key: visitor.key, ref }, now() + TICKET_SECONDS * 1000)
    const next = new URLSearchParams({ half, path: localPath(path) })
    reply.header('Set-Cookie', setTicket(half, ticket, TICKET_SECONDS, hosts))
    return reply.redirect(`${hosts.originOf(label)}${ENTRY_PATH}?${next}`, 303)
  })
}

export async function redeemTicket(
  incoming: IncomingMessage,
  response: ServerResponse,
  label: string,
  context: Context,
) {
  const { hosts, keys, now } = context
  const origin = hosts.originOf(label)
  const { half = '', path } = Object.fromEntries(new URL(origin + incoming.url).searchParams)
  const { [NONCE_COOKIE]: nonce, [ticketName(half)]: ticket } = cookiesIn(incoming.headers.cookie)
  const admission = nonce && (await keys.unseal<Admission>(`${label} ${hashOf(nonce)} ${half}`, ticket, now()))
  if (!admission) throw new Refusal(401, 'This sign-in has expired, or the browser refuses its cookies.')
  const { ends } = admission.key
  const cookie = setCookie(SESSION_COOKIE, await keys.seal(origin, admission, ends), (ends - now()) / 1000)
  redirect(response, origin + localPath(path), [cookie, setTicket(half, '', 0, hosts)])
}
