import { hash } from 'node:crypto'

// Java reads neither PEM files nor the usual proxy variables, and the main image may have no keytool.

function integer(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes)
  buffer.writeUIntBE(value, 0, bytes)
  return buffer
}

const sized = (data: Buffer, bytes: number) => Buffer.concat([integer(data.length, bytes), data])

/** A JKS file of trusted certificates, under Java's customary password. */
export function javaTrustStore(pem: string): Buffer {
  const bodies = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)]
  const entries = bodies.flatMap(([, body = ''], index) => [
    integer(2, 4),
    sized(Buffer.from(`authority-${index}`), 2),
    Buffer.alloc(8),
    sized(Buffer.from('X.509'), 2),
    sized(Buffer.from(body, 'base64'), 4),
  ])
  const store = Buffer.concat([integer(0xfeedfeed, 4), integer(2, 4), integer(bodies.length, 4), ...entries])
  const salt = [Buffer.from('changeit', 'utf16le').swap16(), Buffer.from('Mighty Aphrodite')]
  return Buffer.concat([store, hash('sha1', Buffer.concat([...salt, store]), 'buffer')])
}

/** For JAVA_TOOL_OPTIONS. Empty when there is nothing to say, because Java announces that variable on every run. */
export function javaOptions(env: NodeJS.ProcessEnv, trustStore: string | undefined): string {
  const options: Record<string, string> = trustStore ? { 'javax.net.ssl.trustStore': trustStore } : {}
  for (const scheme of ['http', 'https']) {
    const given = env[`${scheme}_proxy`]
    const proxy = given && URL.parse(given.includes('://') ? given : `http://${given}`)
    if (!proxy) continue
    options[`${scheme}.proxyHost`] = proxy.hostname
    options[`${scheme}.proxyPort`] = proxy.port || '80'
    options['http.nonProxyHosts'] = (env.no_proxy ?? '')
      .replace(/\s/g, '')
      .replace(/(^|,)\./g, '$1*.')
      .replaceAll(',', '|')
    // Maven 3.9 ignores the properties above without this one.
    options['aether.connector.http.useSystemProperties'] = 'true'
  }
  return Object.entries(options)
    .map(([name, value]) => `-D${name}=${value}`)
    .join(' ')
}
