import underPressure from '@fastify/under-pressure'
import { MIB } from './limits.ts'
import { type App, Refusal } from './refusal.ts'

/** Metacontroller waits only on a 429, and takes a missing Retry-After for zero seconds. */
function busy(cause: string): Refusal {
  return new Refusal(429, `the server is busy: ${cause}`, { headers: { 'retry-after': '1' } })
}

export interface SheddingLimits {
  bodyBytes: number
  delayMs: number
  /** How long a large call may hold its part of the budget. */
  largeCallMs: number
}

/** Refuses calls before reading them, while the event loop lags or large bodies would together exhaust memory. */
export async function shedLoad(app: App, { bodyBytes, delayMs, largeCallMs }: SheddingLimits): Promise<void> {
  await app.register(underPressure, {
    maxEventLoopDelay: delayMs,
    pressureHandler: (_request, reply) => {
      reply.send(busy(`calls wait more than ${delayMs} ms`))
    },
  })
  let largeBytes = 0
  app.addHook('onRequest', (request, reply, done) => {
    const bytes = Number(request.headers['content-length'])
    // Small calls never wait for large ones, and one over the limit is due a 413.
    if (!(bytes > MIB / 4) || bytes > request.routeOptions.bodyLimit) return done()
    if (largeBytes + bytes > bodyBytes) return done(busy('other large bodies are being read'))
    largeBytes += bytes
    const deadline = setTimeout(() => reply.raw.destroy(), largeCallMs)
    reply.raw.once('close', () => {
      clearTimeout(deadline)
      largeBytes -= bytes
    })
    done()
  })
}
