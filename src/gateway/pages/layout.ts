import type { FastifyReply } from 'fastify'
import { ICON_PATH, SCRIPT_PATH, STYLE_PATH } from './assets.ts'
import { type Content, html } from './html.ts'

export const HTML = 'text/html; charset=utf-8'

export function pageHeaders(): Record<string, string> {
  const own = ['script-src', 'style-src', 'img-src', 'connect-src'].map((kind) => `${kind} 'self'`)
  const rules = ["default-src 'none'", ...own, "frame-ancestors 'none'", "base-uri 'none'"]
  return {
    'Content-Security-Policy': rules.join('; '),
    'Cross-Origin-Opener-Policy': 'same-origin',
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Origin-Agent-Cluster': '?1',
    'Strict-Transport-Security': 'max-age=31536000; includeSubDomains',
    'X-Content-Type-Options': 'nosniff',
    // A workspace's host tells by this that our own page sent the visitor.
    'Referrer-Policy': 'strict-origin',
    'Cache-Control': 'no-store',
  }
}

export function wholePage(title: string, head: Content, body: Content): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>${title} · Leasehold</title>${head}</head>
<body>${body}</body></html>`.text
}

function navigation({ request, server }: FastifyReply): Content {
  const here = request.url.split('?')[0]
  const links = server.links.map(
    ([path, label]) => html`<a href="${path}"${path === here && html` aria-current="page"`}>${label}</a>`,
  )
  return html`<nav aria-label="Main">${links}</nav>
    <form class="account" method="post" action="/auth/sign-out"><span>${request.visitor.identity.username}</span><button class="quiet">Sign out</button></form>`
}

/** Sends a page of the gateway's own host. `beside` stands next to its heading. */
export function page(reply: FastifyReply, title: string, content: Content, beside?: Content): FastifyReply {
  const head = html`<link rel="icon" href="${ICON_PATH}"><link rel="stylesheet" href="${STYLE_PATH}"><script type="module" src="${SCRIPT_PATH}"></script>`
  const body = html`<a class="skip" href="#main">Skip to content</a>
<header><a class="brand" href="/"><img src="${ICON_PATH}" alt="" width="24" height="24">Leasehold</a>${reply.request.visitor && navigation(reply)}</header>
<main id="main"><div class="title"><h1>${title}</h1>${beside}</div>${content}</main>`
  return reply.type(HTML).send(wholePage(title, head, body))
}
