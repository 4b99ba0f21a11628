import type { FastifyReply } from 'fastify'
import { listSome } from '../../sdk/objects.ts'
import { type Content, html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import type { Destination, TenantEntry } from './atlas.ts'

export const CLUSTERS_PATH = '/fleet/clusters'
export const JOIN_PATH = '/fleet/join'
const REFRESH_SECONDS = 1

export interface Choice {
  destinations: Destination[]
  tenants: TenantEntry[]
  /** The person's own tenant is on its way. */
  arriving: boolean
  /** The Tiers to choose from, for someone who has no tenant of their own. */
  tiers: string[]
  /** Why their own tenant could not be made. */
  refusal?: string
  /** The path and query to go on to. */
  next: string
}

function card({ name, region, healthy, origin, tenants }: Destination, next: string): Content {
  const state = healthy
    ? html`<span class="state good">Healthy</span>`
    : html`<span class="state bad">May be down</span>`
  return html`<li class="card"><div class="row"><h2>${name}</h2>${state}
    <div class="actions">${origin && html`<a class="button${healthy && ' primary'}" href="${origin + next}" aria-label="Open ${name}">Open</a>`}</div></div>
    <p class="soft">${region && `${region} · `}${listSome(tenants, 8)}</p>
    ${!origin && html`<p class="note">No gateway is listed for this cluster. Ask an administrator for its address.</p>`}</li>`
}

function joinForm(tiers: string[], next: string): Content {
  const buttons = tiers.map((tier) => html`<button name="tier" value="${tier}">${tier}</button>`)
  return html`<form class="card" method="post" action="${JOIN_PATH}"><h2>A tenant of your own</h2><p>Choose its Tier.</p>
    <input type="hidden" name="next" value="${next}"><div class="actions">${buttons}</div></form>`
}

export function choicePage(reply: FastifyReply, { destinations, tenants, arriving, tiers, refusal, next }: Choice) {
  const waiting = tenants.filter(({ cluster }) => !cluster)
  const empty = tenants.length === 0 && !arriving && tiers.length === 0
  // A header, since a redirect that follows a form may not leave our own hosts. Only a path of ours can be in it.
  if (arriving) reply.header('Refresh', reply.request.method === 'GET' ? REFRESH_SECONDS : `0; url=${next}`)
  const content = html`${arriving && html`<p class="note" role="status">Setting up your own tenant. This page goes on by itself.</p>`}
    ${refusal && html`<p class="note warning" role="alert">Your own tenant could not be made: ${refusal}</p>`}
    ${waiting.map(({ name, trouble }) => (trouble || !arriving) && html`<p class="note warning">${name} has no cluster yet, which needs an administrator${trouble ? `: ${trouble}` : '.'}</p>`)}
    ${empty && html`<p class="empty">You belong to no tenant. Ask an administrator to add you to one.</p>`}
    <ul class="cards">${destinations.map((each) => card(each, next))}</ul>${tiers.length > 0 && joinForm(tiers, next)}`
  return page(reply, 'Your clusters', content)
}
