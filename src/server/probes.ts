import type { Metrics } from './metrics.ts'
import type { App } from './refusal.ts'

export function addProbes(app: App, isReady: () => boolean): void {
  app.get('/healthz', async () => 'ok\n')
  app.get('/readyz', async (_request, reply) => (isReady() ? 'ok\n' : reply.code(503).send('not ready\n')))
}

export function addMetricsRoute(app: App, { registry }: Metrics): void {
  app.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await registry.metrics()))
}
