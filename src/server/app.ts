import type { SecureContextOptions } from 'node:tls'
import { fastify } from 'fastify'
import { explainErrors } from './errors.ts'
import { homePage } from './home.ts'
import { addHookRoutes, type RouteContext } from './hook-routes.ts'
import { MIB } from './limits.ts'
import { openApiDocument } from './openapi.ts'
import { addMetricsRoute, addProbes } from './probes.ts'
import type { App } from './refusal.ts'
import { addRenderRoutes } from './render-routes.ts'
import { type SheddingLimits, shedLoad } from './shedding.ts'
import type { Tokens } from './tokens.ts'

export interface AppOptions extends RouteContext {
  /** With `ca`, a caller must present a certificate that it signed. */
  tls: SecureContextOptions
  tokens: Tokens | undefined
  limits: SheddingLimits
  curlFlags: readonly string[]
  isReady(): boolean
}

function createApp({ tls, limits }: AppOptions): App {
  const verifiesClients = tls.ca !== undefined
  return fastify({
    http2: true,
    https: {
      ...tls,
      allowHTTP1: true,
      requestCert: verifiesClients,
      rejectUnauthorized: verifiesClients,
      handshakeTimeout: 10_000,
      settings: { maxConcurrentStreams: 256 },
      // In megabytes. At Node's default of 10, one large answer makes the session refuse other calls.
      maxSessionMemory: 10 + (2 * limits.bodyBytes) / MIB,
    },
    bodyLimit: limits.bodyBytes,
    // A call that arrives while we drain is cheaper to answer than to have retried.
    return503OnClosing: false,
    // Ajv's defaults in Fastify would rewrite the Kubernetes objects that it checks.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, useDefaults: false } },
  }).withTypeProvider()
}

export async function buildApp(options: AppOptions): Promise<App> {
  const { hooks, tokens, curlFlags } = options
  const app = createApp(options)
  app.removeAllContentTypeParsers()
  explainErrors(app, options)
  addProbes(app, options.isReady)
  await app.register(async (guarded: App) => {
    if (tokens)
      guarded.addHook('onRequest', (request, _reply, done) => done(tokens.check(request.headers.authorization)))
    guarded.get('/', async ({ host }) => homePage(hooks, { origin: `https://${host}`, flags: curlFlags }))
    let openApi: object | undefined
    guarded.get('/openapi.json', async () => (openApi ??= openApiDocument(hooks)))
    addMetricsRoute(guarded, options.metrics)
    await guarded.register(async (calls: App) => {
      await shedLoad(calls, options.limits)
      await calls.register(async (scope: App) => addHookRoutes(scope, options))
      await calls.register(async (scope: App) => addRenderRoutes(scope, options))
    })
  })
  return app
}

/** Health and metrics over plain HTTP, for kubelets and scrapers, which hold no credentials of ours. */
export function buildHealthApp({ isReady, metrics }: Pick<AppOptions, 'isReady' | 'metrics'>): App {
  const app = fastify({ forceCloseConnections: true, requestTimeout: 10_000 }) as unknown as App
  addProbes(app, isReady)
  addMetricsRoute(app, metrics)
  return app
}
