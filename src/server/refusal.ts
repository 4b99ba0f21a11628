import { STATUS_CODES } from 'node:http'
import type { Http2SecureServer, Http2ServerRequest, Http2ServerResponse } from 'node:http2'
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox'
import type { FastifyBaseLogger, FastifyInstance } from 'fastify'

export type App = FastifyInstance<
  Http2SecureServer,
  Http2ServerRequest,
  Http2ServerResponse,
  FastifyBaseLogger,
  TypeBoxTypeProvider
>

interface Extras {
  headers?: Record<string, string>
  /** More fields for the body. */
  fields?: object
}

/** An answer other than 200. Its message may quote the request, so it goes to the caller and never to the log. */
export class Refusal extends Error {
  readonly statusCode: number
  readonly headers: Record<string, string>
  readonly #fields: object | undefined

  constructor(statusCode: number, message: string, { headers = {}, fields }: Extras = {}) {
    super(message)
    this.statusCode = statusCode
    this.headers = headers
    this.#fields = fields
  }

  get body(): string {
    const { statusCode, message } = this
    return `${JSON.stringify({ statusCode, error: STATUS_CODES[statusCode], message, ...this.#fields })}\n`
  }
}
