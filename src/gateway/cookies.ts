import { fastifyCookie } from '@fastify/cookie'

// Every workspace shares a site with the gateway, so its scripts can set cookies for the whole domain. Browsers let
// nobody but the host itself set one that starts with `__Host-`.

export const SESSION_COOKIE = '__Host-leasehold'
export const NONCE_COOKIE = '__Host-leasehold-nonce'
export const signInCookie = (state: string) => `__Host-leasehold-sign-in-${state.slice(0, 8)}`
/** The one cookie that crosses hosts. It is good for nothing by itself. */
export const ticketCookie = (id: string) => `__Secure-leasehold-ticket-${id}`

const OURS = /^[\s=]*__(?:Host|Secure)-leasehold/i

export function cookiesIn(header = ''): Record<string, string | undefined> {
  return fastifyCookie.parse(header)
}

/** With no seconds left, it removes the cookie. */
export function setCookie(name: string, value: string, seconds: number, scope?: { domain: string; path: string }) {
  const maxAge = Math.max(0, Math.floor(seconds))
  return fastifyCookie.serialize(name, value, {
    path: '/',
    ...scope,
    maxAge,
    secure: true,
    httpOnly: true,
    sameSite: 'lax',
  })
}

/** A Cookie header as a workspace may see it. */
export function withoutOurs(header: string): string {
  return header
    .split(';')
    .filter((cookie) => !OURS.test(cookie))
    .join(';')
    .trim()
}

/** A workspace's Set-Cookie, held to its own host. Empty when it would replace one of ours. */
export function confined(setCookieHeader: string): string {
  return OURS.test(setCookieHeader) ? '' : setCookieHeader.replace(/;\s*domain\s*=[^;]*/gi, '')
}
