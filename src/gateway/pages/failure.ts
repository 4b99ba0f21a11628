import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http'
import type { FastifyReply } from 'fastify'
import { isApiError, UnreachableError } from '../../client/errors.ts'
import { FileError } from '../../files/source.ts'
import { Stall } from '../../sdk/stall.ts'
import { type Logger, withoutMessage } from '../../server/log.ts'
import { Refusal } from '../../server/refusal.ts'
import { type Hosts, localPath } from '../hosts.ts'
import { isNavigation } from '../same-origin.ts'
import { type Html, html } from './html.ts'
import { HTML, page, wholePage } from './layout.ts'

const TITLES: Record<number, string> = {
  400: 'That did not work',
  401: 'Not signed in',
  403: 'Not allowed',
  404: 'Not found',
  409: 'That did not work',
  422: 'That did not work',
  502: 'No answer',
  503: 'Not available',
}

const titleOf = ({ statusCode }: Refusal) => TITLES[statusCode] ?? STATUS_CODES[statusCode] ?? 'Failed'

/** The client's messages end with advice on flags, which a page has none of. */
export function withoutFlags(message: string): string {
  return message.replace(/(?:\. |; |\n)[^.;\n]*(?:\s--[a-z]|`leasehold ).*$/s, '').replace(/^--[a-z-]+: /, '')
}

/** What to tell a visitor of an error. One that is a fault of ours is logged, and not shown. */
export function failureOf(error: unknown, log: Logger): Refusal {
  if (error instanceof Refusal) return error
  if (error instanceof UnreachableError || isApiError(error, 401)) {
    log.warn({ cause: error.message }, 'no answer from the cluster')
    return new Refusal(503, 'The cluster does not answer. Try again shortly.')
  }
  if (isApiError(error)) return new Refusal(error.code, error.message)
  const { statusCode = 500, message } = error as Error & { statusCode?: number }
  if (statusCode < 500) return new Refusal(statusCode, message)
  // The client reports a user's mistake as a plain Error.
  const isMistake =
    error instanceof FileError || error instanceof Stall || (error?.constructor === Error && !('code' in error))
  if (isMistake) return new Refusal(400, withoutFlags(message))
  log.error({ error: withoutMessage(error) }, 'failed')
  return new Refusal(500, 'The gateway failed. Its log has the details.')
}

export function failurePage(reply: FastifyReply, failure: Refusal): FastifyReply {
  const way = failure.statusCode === 401 ? 'Sign in' : 'Go to the first page'
  const content = html`<p class="note bad" role="alert">${failure.message}</p><p><a class="button" href="/">${way}</a></p>`
  return page(reply.code(failure.statusCode).headers(failure.headers), titleOf(failure), content)
}

const OTHER_HOST = {
  'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  'Cross-Origin-Opener-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-store',
}

/** For a host that is not the gateway's own, where our styles and scripts are not served. */
function plainPage(title: string, text: string, link: Html): string {
  const style = html`<style>body{font:16px/1.5 system-ui,sans-serif;max-width:36rem;margin:15vh auto;padding:0 1rem}</style>`
  return wholePage(title, style, html`<main><h1>${title}</h1><p>${text}</p><p>${link}</p></main>`)
}

export function sendFailure(incoming: IncomingMessage, response: ServerResponse, failure: Refusal, hosts: Hosts): void {
  if (response.headersSent) return void response.destroy()
  const asPage = isNavigation(incoming)
  const type = asPage ? HTML : 'text/plain; charset=utf-8'
  response.writeHead(failure.statusCode, { ...failure.headers, ...OTHER_HOST, 'Content-Type': type })
  const link = html`<a href="${hosts.home}/">Your workspaces</a>`
  response.end(asPage ? plainPage(titleOf(failure), failure.message, link) : `${failure.message}\n`)
}

export function askToContinue({ url, headers }: IncomingMessage, response: ServerResponse): void {
  const path = localPath(url)
  const body = plainPage(
    'Open this workspace?',
    `Another page sent you to ${headers.host}${path}`,
    html`<a href="${path}">Continue</a>`,
  )
  response.writeHead(403, { ...OTHER_HOST, 'Content-Type': HTML }).end(body)
}
