import { customize, finalize, type Hook, type HookRequest, type KubeObject, requestSchema, sync } from '../sdk/index.ts'
import { parseJsonBody, serializeAnswer } from './json-body.ts'
import { type Logger, withoutMessage } from './log.ts'
import type { Metrics } from './metrics.ts'
import { ReadinessTimes } from './readiness-times.ts'
import type { App } from './refusal.ts'
import { RepeatedParts } from './repeated-parts.ts'

export const JSON_TYPE = 'application/json; charset=utf-8'

/** Starts a span, and returns what ends it. */
export type Trace = (name: string, parent: KubeObject) => (outcome: string) => void

export interface RouteContext {
  hooks: readonly Hook[]
  log: Logger
  metrics: Metrics
  now(): Date
  trace?: Trace | undefined
}

interface Result {
  response: unknown
  outcome: string
  thrown?: unknown
}

const PHASES: Record<string, (hook: Hook, request: HookRequest, now: Date) => Result> = {
  sync,
  finalize,
  customize: (hook, { parent }) => ({ response: customize(hook, parent), outcome: 'ok' }),
}

/** Times a call and counts its outcome, which is `error` if it throws. */
export function measured<T extends { outcome: string }>(
  metrics: Metrics,
  hook: string,
  phase: string,
  call: () => T,
): T {
  const start = performance.now()
  let outcome = 'error'
  try {
    const result = call()
    outcome = result.outcome
    return result
  } finally {
    metrics.duration.observe({ hook, phase }, (performance.now() - start) / 1000)
    metrics.calls.inc({ hook, phase, outcome })
  }
}

/** The routes that Metacontroller calls. They have no response schema, which would drop fields of the children. */
export function addHookRoutes(app: App, { hooks, log, metrics, now, trace }: RouteContext): void {
  const readiness = new ReadinessTimes(metrics)
  const repeated = new RepeatedParts()
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, bytes, done) => {
    let body: unknown
    try {
      body = parseJsonBody(bytes as Buffer, repeated)
    } catch (error) {
      return done(error as Error)
    }
    done(null, body)
  })
  for (const hook of hooks) {
    const schema = { body: requestSchema(hook.parent) }
    for (const [phase, answer] of Object.entries(PHASES)) {
      app.post(`/${hook.name}/${phase}`, { schema }, (request, reply) => {
        const { text } = measured(metrics, hook.name, phase, () => {
          const [call, time] = [request.body as HookRequest, now()]
          const endSpan = trace?.(`${hook.name} ${phase}`, call.parent)
          const { response, outcome, thrown } = answer(hook, call, time)
          endSpan?.(outcome)
          if (outcome === 'ready') readiness.observe(hook.name, call.parent, time)
          if (outcome === 'error') log.error({ hook: hook.name, phase, error: withoutMessage(thrown) }, 'hook failed')
          return { outcome, text: serializeAnswer(response) }
        })
        // The request lives until its stream closes. Its body would be copied by every young collection until then.
        request.body = undefined as never
        reply.type(JSON_TYPE).send(text)
      })
    }
  }
}
