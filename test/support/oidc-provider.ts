import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import Provider from 'oidc-provider'

// A real OpenID provider, at its strictest: it needs PKCE, and ends a session whose refresh token is used twice.
// Usage: oidc-provider.ts FOLDER ISSUER REDIRECT-URI. `prepareProvider` fills the folder.

const [folder, issuer, redirectUri] = process.argv.slice(2) as [string, string, string]
const read = (name: string) => readFileSync(join(folder, name), 'utf8')
const SCOPES = 'openid email groups'
const DAY = 86_400

const stores = new Map<string, Map<string, any>>()
/** The built-in store forgets all but its last thousand entries. */
function adapter(kind: string) {
  const entries = stores.get(kind) ?? new Map()
  stores.set(kind, entries)
  return {
    upsert: async (id, payload) => void entries.set(id, payload),
    find: async (id) => entries.get(id),
    findByUid: async (uid) => [...entries.values()].find((entry) => entry.uid === uid),
    consume: async (id) => void Object.assign(entries.get(id), { consumed: Math.floor(Date.now() / 1000) }),
    destroy: async (id) => void entries.delete(id),
    async revokeByGrantId(grantId) {
      for (const [id, entry] of entries) if (entry.grantId === grantId) entries.delete(id)
    },
  }
}

const provider = new Provider(issuer, {
  adapter,
  clients: [
    {
      client_id: 'leasehold',
      client_secret: read('client-secret').trim(),
      redirect_uris: [redirectUri],
      grant_types: ['authorization_code', 'refresh_token'],
    },
  ],
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ['email', 'email_verified'], groups: ['groups'] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  expiresWithSession: () => false,
  rotateRefreshToken: true,
  ttl: { IdToken: DAY, AccessToken: DAY, RefreshToken: DAY, Grant: DAY, Session: DAY, Interaction: 600 },
  findAccount(_context, email) {
    const groups = JSON.parse(read('people.json'))[email]
    return groups && { accountId: email, claims: () => ({ sub: email, email, email_verified: true, groups }) }
  },
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: oidc.client.clientId, accountId: oidc.session.accountId })
    grant.addOIDCScope(SCOPES)
    await grant.save()
    return grant
  },
})
provider.on('grant.success', ({ oidc }) =>
  appendFileSync(join(folder, 'grants.log'), `${oidc.params.grant_type} ${oidc.account.accountId}\n`),
)

const serve = provider.callback()
const { hostname, port } = new URL(issuer)
createServer({ cert: read('tls.crt'), key: read('tls.key'), keepAliveTimeout: 120_000 }, async (request, response) => {
  if (existsSync(join(folder, 'down'))) return response.writeHead(503).end()
  if (!request.url?.startsWith('/interaction/')) return serve(request, response)
  const accountId = new URLSearchParams(await text(request)).get('email')
  if (accountId) return provider.interactionFinished(request, response, { login: { accountId } })
  const form = '<form method="post"><label>Email <input name="email"></label><button>Sign in</button></form>'
  return response.writeHead(200, { 'Content-Type': 'text/html' }).end(form)
}).listen(Number(port), hostname, () => console.log('listening'))
