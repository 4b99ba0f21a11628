import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import { Refusal } from '../server/refusal.ts'
import { cookiesIn, SESSION_COOKIE, setCookie, signInCookie } from './cookies.ts'
import { localPath } from './hosts.ts'
import { html } from './pages/html.ts'
import { page } from './pages/layout.ts'
import type { Attempt, Provider } from './provider.ts'
import { rateLimit, tooMany } from './rate-limit.ts'
import { isNavigation } from './same-origin.ts'
import type { SessionKey } from './session-store.ts'
import type { Context, Site } from './site.ts'

export const CALLBACK_PATH = '/auth/callback'
const ATTEMPT_SECONDS = 900
const MOST_REQUESTS_A_MINUTE = 600
const MOST_SIGN_INS_A_MINUTE = 20
/** Anyone can make us ask the provider about a code. */
const MOST_EXCHANGES = 100

export const notSignedIn = () => new Refusal(401, 'You are not signed in.')

function keyIn({ headers }: FastifyRequest, { keys, hosts, now }: Context): Promise<SessionKey | undefined> {
  return keys.unseal<SessionKey>(hosts.home, cookiesIn(headers.cookie)[SESSION_COOKIE], now())
}

/** A hook that sets `request.visitor`, or sends the browser to the provider. */
export function requireSignIn(context: Context, provider: Provider) {
  const { keys, sessions, now } = context
  const count = rateLimit(MOST_REQUESTS_A_MINUTE, 'requests', now)
  return async (request: FastifyRequest, reply: FastifyReply) => {
    const key = await keyIn(request, context)
    if (key) count(key.id)
    const visitor = key && (await sessions.find(key))
    if (visitor) {
      request.visitor = visitor
      return
    }
    if (!isNavigation(request)) throw notSignedIn()
    const { url, attempt } = await provider.begin()
    const sealed = await keys.seal(
      'sign-in',
      { ...attempt, next: localPath(request.url) },
      now() + ATTEMPT_SECONDS * 1000,
    )
    return reply
      .header('Set-Cookie', setCookie(signInCookie(attempt.state), sealed, ATTEMPT_SECONDS))
      .redirect(url, 303)
  }
}

export function addSignInRoutes(app: FastifyInstance, context: Context, provider: Provider, site: Site): void {
  const { keys, hosts, sessions, log, now } = context
  const count = rateLimit(MOST_SIGN_INS_A_MINUTE, 'sign-ins', now)
  let exchanges = 0

  app.get(CALLBACK_PATH, async (request, reply) => {
    const url = new URL(hosts.home + request.url)
    const name = signInCookie(url.searchParams.get('state') ?? '')
    const attempt = await keys.unseal<Attempt & { next: string }>(
      'sign-in',
      cookiesIn(request.headers.cookie)[name],
      now(),
    )
    if (!attempt) throw new Refusal(401, 'This sign-in has expired, or began in another browser.')
    reply.header('Set-Cookie', setCookie(name, '', 0))
    if (exchanges >= MOST_EXCHANGES) throw tooMany('sign-ins')
    exchanges++
    const tokens = await provider.finish(url, attempt).finally(() => exchanges--)
    count(tokens.subject)
    const visitor = await sessions.begin(tokens)
    const { key, identity } = visitor
    log.info({ user: identity.username }, 'signed in')
    // The first page offers to try again, and then says what is wrong.
    await site
      .welcome?.(visitor)
      .catch((error) => log.warn({ user: identity.username, cause: error.message }, 'no tenant'))
    const sealed = await keys.seal(hosts.home, key, key.ends)
    reply.header('Set-Cookie', setCookie(SESSION_COOKIE, sealed, (key.ends - now()) / 1000))
    return reply.redirect(hosts.home + attempt.next, 303)
  })

  // It needs no answer from the provider, so it works while that is down.
  app.post('/auth/sign-out', async (request, reply) => {
    const key = await keyIn(request, context)
    if (key) await sessions.end(key)
    return reply.header('Set-Cookie', setCookie(SESSION_COOKIE, '', 0)).redirect('/auth/signed-out', 303)
  })

  app.get('/auth/signed-out', async (_request, reply) =>
    page(
      reply,
      'Signed out',
      html`<p>Your open workspace tabs lose their connection within a minute. You are still signed in at your identity provider.</p>
        <p><a class="button primary" href="/">Sign in</a></p>`,
    ),
  )
}
