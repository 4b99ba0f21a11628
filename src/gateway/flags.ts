/** The flags of `leasehold gateway`. */
export interface GatewayFlags {
  domain: string
  keyFile: string
  oidcIssuer: string
  oidcClientId: string
  oidcClientSecretFile?: string
  oidcScopes?: string[]
  /** As a query string. */
  oidcParameters?: string
  gitHosts: string[]
  trustDir?: string
  sessionNamespace: string
  sessionHours: number
  hub?: boolean
  regionPrefix?: string
  host: string
  port: number
  healthPort?: number
  tlsCert?: string
  tlsKey?: string
}
