import type { IncomingMessage, ServerResponse } from 'node:http'
import type { FastifyInstance } from 'fastify'
import type { Registry } from 'prom-client'
import type { Client } from '../client/client.ts'
import type { Logger } from '../server/log.ts'
import type { GatewayFlags } from './flags.ts'
import type { Hosts } from './hosts.ts'
import type { Keys } from './keys.ts'
import type { Sessions, Visitor } from './sessions.ts'

export interface Context {
  /** The gateway's own account. What it reads is shown only after the visitor's rights are asked for. */
  account: Client
  flags: GatewayFlags
  hosts: Hosts
  keys: Keys
  sessions: Sessions
  log: Logger
  registry: Registry
  /** The `leasehold` command's file. */
  program: string
  now(): number
}

/** What the gateway shows to people who are signed in. */
export interface Site {
  /** The navigation's paths and labels. */
  links: [path: string, label: string][]
  /** Its routes get only requests from our own origin, or links, with `request.visitor` set. */
  addPages(app: FastifyInstance): void
  /** Runs after each sign-in, before the first page. */
  welcome?(visitor: Visitor): Promise<void>
  /** Takes the requests for a workspace's host. `early` is given for an upgrade. */
  proxy?(label: string, incoming: IncomingMessage, response: ServerResponse, early?: Buffer): void
  isReady(): boolean
  close(): void
}

export type OpenSite = (context: Context) => Site

declare module 'fastify' {
  interface FastifyRequest {
    visitor: Visitor
  }
  interface FastifyInstance {
    links: Site['links']
  }
}
