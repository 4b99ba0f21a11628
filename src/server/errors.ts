import type { FastifyError } from 'fastify'
import { JSON_TYPE, type RouteContext } from './hook-routes.ts'
import { MIB } from './limits.ts'
import { withoutMessage } from './log.ts'
import { type App, Refusal } from './refusal.ts'

interface Asked {
  route: string
  bodyLimit: number
  contentType: string | undefined
}

function wrongType({ route, contentType }: Asked): string {
  const found = contentType ? `is ${contentType}` : 'is missing'
  const yaml = route.endsWith('/render') ? ', or application/yaml with --data-binary' : ''
  return `Content-Type ${found}; with curl, add -H 'Content-Type: application/json'${yaml}`
}

function badEnvelope({ instancePath, keyword, message, params }: NonNullable<FastifyError['validation']>[0]): string {
  const field = instancePath.slice(1).replaceAll('/', '.').replaceAll('~1', '/') || 'the body'
  if (keyword === 'const') return `${field} must be ${params.allowedValue} on this route`
  const hint = instancePath === '' ? '; send {"parent": {...}} here, or a bare parent to the render route' : ''
  return `${field} ${message}${hint}`
}

function toRefusal(error: FastifyError, asked: Asked): Refusal {
  // Over HTTP/2, Fastify takes a request with neither a type nor a length to have no body.
  const unread = !asked.contentType && error?.statusCode === 400
  if (unread || error?.statusCode === 415) return new Refusal(415, wrongType(asked))
  if (error instanceof Refusal) return error
  if (error?.validation?.[0]) return new Refusal(400, badEnvelope(error.validation[0]))
  if (error?.statusCode === 413) return new Refusal(413, `the body is over the limit of ${asked.bodyLimit / MIB} MiB`)
  if (error?.statusCode && error.statusCode < 500) return new Refusal(error.statusCode, error.message)
  return new Refusal(500, `the hook failed: ${error}`)
}

/** Every failure becomes one JSON body that names the cause. None is a 200, so none changes a cluster. */
export function explainErrors(app: App, { log, metrics }: RouteContext): void {
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const { url: route = 'unknown', bodyLimit } = request.routeOptions
    const refusal = toRefusal(error, { route, bodyLimit, contentType: request.headers['content-type'] })
    const code = refusal.statusCode
    metrics.refusals.inc({ route, code })
    if (code === 500) log.error({ route, error: withoutMessage(error) }, 'request failed')
    else log.debug({ route, code }, 'request refused')
    // Fastify would close after a bad body, and a client that is still sending would get a broken pipe, not the cause.
    reply.removeHeader('connection')
    reply.code(code).headers(refusal.headers).type(JSON_TYPE).send(refusal.body)
  })
  // Before the body is read, so that a wrong path is not reported as a wrong Content-Type.
  app.addHook('onRequest', (request, _reply, done) => {
    if (!request.is404) return done()
    const url = request.url.split('?')[0] as string
    const allow = (['GET', 'POST'] as const).find((method) => app.hasRoute({ method, url }))
    if (allow) return done(new Refusal(405, `this route takes ${allow}`, { headers: { allow } }))
    done(new Refusal(404, 'no such route; GET / lists them'))
  })
}
