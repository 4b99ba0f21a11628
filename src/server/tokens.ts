import { createHash, timingSafeEqual } from 'node:crypto'
import { Refusal } from './refusal.ts'

const digest = (token: string) => createHash('sha256').update(token).digest()

/** The bearer tokens that callers may present. Several can be valid at once, so that one can be rotated. */
export class Tokens {
  #digests: Buffer[] = []

  /** One token a line. Throws, and changes nothing, when there is none. */
  load(text: string): void {
    const tokens = text.split('\n').flatMap((line) => line.trim() || [])
    if (tokens.length === 0) throw new Error('holds no token')
    this.#digests = tokens.map(digest)
  }

  check(authorization: string | undefined): Refusal | undefined {
    const given = authorization?.match(/^Bearer +(.+)$/i)?.[1]
    // Digests have one length, so the time taken tells nothing about a token.
    const presented = digest(given ?? '')
    if (this.#digests.some((known) => timingSafeEqual(known, presented))) return undefined
    const message = given ? 'the bearer token is wrong' : 'send the header Authorization: Bearer <token>'
    return new Refusal(401, message, { headers: { 'www-authenticate': 'Bearer' } })
  }
}
