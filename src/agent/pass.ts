import { createPublicKey, type KeyObject } from 'node:crypto'
import { decodeProtectedHeader } from 'jose/decode/protected_header'
import { SignJWT } from 'jose/jwt/sign'
import { jwtVerify } from 'jose/jwt/verify'

// A pass is what the gateway shows at a workspace's door: a JWT that is good for one port of one pod, briefly.

export const PASS_HEADER = 'leasehold-pass'
/** Marks the door's own answers, as `refused` or `unreachable`. */
export const DOOR_HEADER = 'leasehold-door'
export const PASS_SECONDS = 60
const CLOCK_TOLERANCE_SECONDS = 30
const ALGORITHM = 'EdDSA'
const MOST_REMEMBERED = 256

/** An Ed25519 key's public half, as a WorkspaceClass lists it. */
export function publicKeyOf(privateKey: KeyObject): string {
  return createPublicKey(privateKey).export({ format: 'jwk' }).x as string
}

export function signPass(privateKey: KeyObject, { audience }: { audience: string }, port: number, now = new Date()) {
  const seconds = Math.floor(now.getTime() / 1000)
  return new SignJWT({ port })
    .setProtectedHeader({ alg: ALGORITHM, kid: publicKeyOf(privateKey) })
    .setAudience(audience)
    .setIssuedAt(seconds)
    .setExpirationTime(seconds + PASS_SECONDS)
    .sign(privateKey)
}

export interface PassRules {
  audience: string
  publicKeys: string[]
  ports: number[]
}

/** Returns a function that gives the port which a pass opens, if any. */
export function passChecker({ audience, publicKeys, ports }: PassRules) {
  const keys = new Map(publicKeys.map((x) => [x, { kty: 'OKP', crv: 'Ed25519', x }]))
  // One pass comes with every request of a page.
  const checked = new Map<string, { port: number; until: number }>()

  async function check(pass: string, now: Date) {
    const key = keys.get(decodeProtectedHeader(pass).kid ?? '')
    if (!key) return undefined
    const { payload } = await jwtVerify<{ port: number; exp: number; iat: number }>(pass, key, {
      algorithms: [ALGORITHM],
      audience,
      requiredClaims: ['exp'],
      maxTokenAge: PASS_SECONDS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: now,
    })
    if (!ports.includes(payload.port)) return undefined
    const until = (Math.min(payload.exp, payload.iat + PASS_SECONDS) + CLOCK_TOLERANCE_SECONDS) * 1000
    if (checked.size >= MOST_REMEMBERED) checked.clear()
    checked.set(pass, { port: payload.port, until })
    return payload.port
  }

  return async (pass: unknown, now = new Date()): Promise<number | undefined> => {
    if (typeof pass !== 'string') return undefined
    const known = checked.get(pass)
    return known && now.getTime() < known.until ? known.port : check(pass, now).catch(() => undefined)
  }
}
