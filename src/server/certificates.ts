import { createPrivateKey, X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { createSecureContext } from 'node:tls'

export interface TlsFiles {
  cert: string
  key: string
  ca?: string | undefined
}

function parsed<T>(fault: string, parse: () => T): T {
  try {
    return parse()
  } catch {
    throw new Error(fault)
  }
}

function firstCertificate(pem: string, what: string): X509Certificate {
  return parsed(`${what} is not a whole PEM certificate`, () => {
    const blocks = pem.split(/(?=-----BEGIN CERTIFICATE)/).filter((block) => block.startsWith('-----BEGIN CERT'))
    // OpenSSL stops silently at a block that is cut short.
    return blocks.map((block) => new X509Certificate(block))[0] ?? new X509Certificate(pem)
  })
}

/** Returns when the certificate expires. Throws for files that are cut short or do not belong together. */
export function checkTls({ cert, key, ca }: TlsFiles): Date {
  const certificate = firstCertificate(cert, 'the certificate')
  const privateKey = parsed('the key is not a whole, unencrypted PEM key', () => createPrivateKey(key))
  if (!certificate.checkPrivateKey(privateKey)) throw new Error('the key does not belong to the certificate')
  // Given an empty CA, Node would trust every public one.
  if (ca !== undefined) firstCertificate(ca, 'the client CA')
  createSecureContext({ cert, key, ca })
  return new Date(certificate.validTo)
}

const DAY_MS = 86_400_000

/** Nothing renews it, so it must outlast any process or pod. Its key lives no longer than they do. */
export async function selfSigned(hosts: readonly string[] = []): Promise<TlsFiles> {
  // Through `default`, the only name that a bundled CommonJS module keeps.
  const { generate } = (await import('selfsigned')).default
  const names = [...new Set(['localhost', '127.0.0.1', '::1', ...hosts])]
  const altNames = names.map((name) =>
    isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
  )
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'leasehold' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 3650 * DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  })
  return { cert, key }
}
