import { createPrivateKey, hkdfSync, type KeyObject } from 'node:crypto'
import { EncryptJWT, type JWTPayload, jwtDecrypt } from 'jose'
import { publicKeyOf } from '../agent/pass.ts'

interface Key {
  privateKey: KeyObject
  publicKey: string
  /** For sealing. */
  secret: Uint8Array
}

export function derive(secret: Uint8Array | string, purpose: string): Uint8Array {
  return new Uint8Array(hkdfSync('sha256', secret, '', purpose, 32))
}

function readKey(pem: string): Key {
  const privateKey = createPrivateKey(pem)
  if (privateKey.asymmetricKeyType !== 'ed25519') throw new Error('not Ed25519')
  const secret = derive(privateKey.export({ format: 'jwk' }).d as string, 'leasehold gateway seals')
  return { privateKey, publicKey: publicKeyOf(privateKey), secret }
}

/** The gateway's keys. The first seals; all of them open, and sign for the pods that list them. */
export class Keys {
  #keys: Key[] = []

  load(text: string): this {
    const blocks = text.match(/-----BEGIN .*?(?=-----BEGIN |$)/gs) ?? ['']
    try {
      this.#keys = blocks.map(readKey)
    } catch {
      throw new Error('expected whole Ed25519 private keys in PEM; `leasehold gateway-key FILE` makes one')
    }
    return this
  }

  get publicKeys(): string[] {
    return this.#keys.map(({ publicKey }) => publicKey)
  }

  signerFor(publicKeys: string[]): KeyObject | undefined {
    return this.#keys.find(({ publicKey }) => publicKeys.includes(publicKey))?.privateKey
  }

  /** Encrypts a value so that only `unseal` with the same purpose gives it back, and only until `expires`. */
  seal(purpose: string, value: object, expires: number): Promise<string> {
    const [{ secret, publicKey }] = this.#keys as [Key]
    return seal(secret, purpose, value, expires, publicKey.slice(0, 8))
  }

  unseal<T>(purpose: string, sealed: string | undefined, now: number): Promise<T | undefined> {
    const secretOf = (id = '') => this.#keys.find(({ publicKey }) => publicKey.slice(0, 8) === id)?.secret
    return unseal(secretOf, purpose, sealed, now)
  }
}

export function seal(secret: Uint8Array, purpose: string, value: object, expires: number, kid?: string) {
  return new EncryptJWT({ value })
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM', kid })
    .setAudience(purpose)
    .setExpirationTime(Math.ceil(expires / 1000))
    .encrypt(secret)
}

export async function unseal<T>(
  secretOf: (kid?: string) => Uint8Array | undefined,
  purpose: string,
  sealed: string | undefined,
  now: number,
): Promise<T | undefined> {
  if (!sealed) return undefined
  const keyFor = async ({ kid }: { kid?: string }) => secretOf(kid) ?? Promise.reject(new Error('unknown key'))
  const rules = { audience: purpose, currentDate: new Date(now), keyManagementAlgorithms: ['dir'] }
  return jwtDecrypt<JWTPayload & { value: T }>(sealed, keyFor, rules).then(
    ({ payload }) => payload.value,
    () => undefined,
  )
}
