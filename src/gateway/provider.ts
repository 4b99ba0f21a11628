import * as oidc from 'openid-client'
import { Refusal } from '../server/refusal.ts'

/** Asked for where the provider lists them, since some refuse a scope that they do not know. */
const USUAL_SCOPES = ['email', 'profile', 'groups', 'offline_access']
export const PROVIDER_SECONDS = 10

export interface ProviderOptions {
  issuer: string
  clientId: string
  clientSecret?: string
  scopes?: string[]
  /** More parameters for the authorization request. */
  parameters?: Record<string, string>
  redirectUri: string
}

/** What the browser keeps while it is at the provider. */
export interface Attempt {
  state: string
  nonce: string
  verifier: string
}

export interface Tokens {
  idToken: string
  refreshToken: string
  subject: string
  /** How long the ID token is good for, in milliseconds. */
  lifetime: number
}

/** The provider's own verdict, as against a failure to get one. */
const isDenial = (error: unknown) => error instanceof oidc.ResponseBodyError && error.error === 'invalid_grant'

function failure(error: Error & { error?: string; error_description?: string }): Refusal {
  if (error instanceof Refusal) return error
  const cause = error.error_description ?? error.error ?? (error.cause as Error | undefined)?.message ?? error.message
  const refused = isDenial(error) || error instanceof oidc.AuthorizationResponseError
  return new Refusal(refused ? 403 : 502, `Signing in at the identity provider failed: ${cause}`)
}

function tokensIn(answer: oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers, earlier?: string): Tokens {
  const { id_token: idToken, refresh_token: refreshToken = earlier } = answer
  const claims = answer.claims()
  if (!idToken || !claims) throw new Refusal(502, 'The identity provider gave no ID token, which the cluster needs.')
  if (!refreshToken) {
    const advice = 'An administrator must allow the client to have one; see --oidc-scopes and --oidc-parameters.'
    throw new Refusal(502, `The identity provider gave no refresh token. ${advice}`)
  }
  return { idToken, refreshToken, subject: claims.sub, lifetime: (claims.exp - claims.iat) * 1000 }
}

/** The OpenID provider. It is looked up at first use, so that its outage cannot keep a replica from starting. */
export class Provider {
  readonly #options: ProviderOptions
  #config: Promise<oidc.Configuration> | undefined

  constructor(options: ProviderOptions) {
    if (!URL.canParse(options.issuer) || !options.issuer.startsWith('https://')) {
      throw new Error("--oidc-issuer: expected the provider's https address, as the API server has it")
    }
    this.#options = options
  }

  #discover(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecret } = this.#options
    // Basic is the method that every provider must offer.
    const method = clientSecret ? oidc.ClientSecretBasic(clientSecret) : oidc.None()
    this.#config ??= oidc
      .discovery(new URL(issuer), clientId, {}, method, { timeout: PROVIDER_SECONDS })
      .catch((error) => {
        this.#config = undefined
        throw failure(error)
      })
    return this.#config
  }

  async begin(): Promise<{ url: string; attempt: Attempt }> {
    const config = await this.#discover()
    const offered = config.serverMetadata().scopes_supported
    const { scopes = USUAL_SCOPES.filter((scope) => offered?.includes(scope) ?? scope !== 'groups') } = this.#options
    const attempt = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() }
    const url = oidc.buildAuthorizationUrl(config, {
      ...this.#options.parameters,
      redirect_uri: this.#options.redirectUri,
      scope: [...new Set(['openid', ...scopes])].join(' '),
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: 'S256',
    })
    return { url: url.href, attempt }
  }

  async finish(callback: URL, { state, nonce, verifier }: Attempt): Promise<Tokens> {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier }
    try {
      return tokensIn(await oidc.authorizationCodeGrant(await this.#discover(), callback, checks))
    } catch (error) {
      throw failure(error as Error)
    }
  }

  /** Undefined when the provider has ended the session. */
  async refresh({ refreshToken, subject }: Tokens): Promise<Tokens | undefined> {
    try {
      const tokens = tokensIn(await oidc.refreshTokenGrant(await this.#discover(), refreshToken), refreshToken)
      return tokens.subject === subject ? tokens : undefined
    } catch (error) {
      if (isDenial(error)) return undefined
      throw failure(error as Error)
    }
  }
}
