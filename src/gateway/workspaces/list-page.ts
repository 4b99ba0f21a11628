import type { FastifyInstance } from 'fastify'
import { personalTenantName } from '../../../hooks/tenant/index.ts'
import { createOwnTenant, joinableTiers, personalTenant, profileOf, untilUsable } from '../../client/tenants/join.ts'
import { refusalsOf } from '../../client/workspaces/progress.ts'
import { fieldsIn, labelled, select } from '../pages/forms.ts'
import { type Content, html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { card } from './card.ts'
import type { Catalogue, Entry, Summary } from './catalogue.ts'

const MOST_SHOWN = 300
const JOIN_WAIT_MS = 20_000

/** Creates the visitor's own tenant, if they have none and a Tier is named or the only one on offer. */
export async function join({ client }: Visitor, tier?: string): Promise<void> {
  const profile = await profileOf(client)
  if (profile.tenant || (!tier && profile.joinableTiers.length !== 1)) return
  const created = await createOwnTenant(client, personalTenant(profile, tier))
  // One that was there already and is not usable needs an administrator, and must not hold up every sign-in.
  if (created || tier) await untilUsable(client, profile.tenantName, AbortSignal.timeout(JOIN_WAIT_MS))
}

async function offerOfTenant({ client, identity }: Visitor, namespaces: string[]): Promise<Content> {
  if (namespaces[0] === personalTenantName(identity.username)) return undefined
  const tiers = await joinableTiers(client)
  if (tiers.length === 0) {
    const advice = 'Ask an administrator to add you to one.'
    return (
      namespaces.length === 0 && html`<p class="note warning">${identity.username} belongs to no tenant. ${advice}</p>`
    )
  }
  return html`<form class="card" method="post" action="/join"><h2>A tenant of your own</h2>
    <p class="soft">It keeps your workspaces and Git credentials apart from everyone else's.</p>
    ${labelled('Tier', select('tier', tiers))}<div class="actions"><button class="primary">Create my tenant</button></div></form><p></p>`
}

export function addListPage(app: FastifyInstance, { now }: Context, catalogue: Catalogue): void {
  app.get('/', async ({ visitor }, reply) => {
    const { username } = visitor.identity
    const namespaces = catalogue.namespacesOf(visitor.identity)
    const [entries, offer] = await Promise.all([catalogue.workspacesOf(visitor), offerOfTenant(visitor, namespaces)])
    const orderOf = ({ owner, name, namespace }: Entry) => `${owner === username ? 0 : 1} ${name} ${namespace}`
    const shown = entries.sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1)).slice(0, MOST_SHOWN)
    const summaries: Summary[] = shown.map(({ summary }) => JSON.parse(summary))
    const refusals = await refusalsOf(visitor.client, summaries)
    const cards = (own: boolean) =>
      summaries
        .filter(({ spec }) => (spec.owner === username) === own)
        .map((summary) => {
          const classSpec = catalogue.classes(summary.spec.class)[0]?.spec
          return card(summary, { username, classSpec, refusal: refusals.get(summary), now: now() })
        })
    const [own, shared] = [cards(true), cards(false)]
    const empty = html`<div class="card empty"><h2>No workspaces yet</h2><p class="soft">Give a Git URL, and work on it in the browser.</p></div>`
    const content = html`${offer}<div id="workspaces" data-live>
      ${own.length > 0 ? html`<ul class="cards">${own}</ul>` : empty}
      ${shared.length > 0 && html`<h2>Shared with you</h2><ul class="cards">${shared}</ul>`}
      ${entries.length > MOST_SHOWN && html`<p class="soft">These are the first ${MOST_SHOWN} of ${entries.length}.</p>`}</div>`
    return page(reply, 'Workspaces', content, html`<a class="button primary" href="/new">New workspace</a>`)
  })

  app.post('/join', async ({ visitor, body }, reply) => {
    await join(visitor, fieldsIn(body).tier)
    return reply.redirect('/', 303)
  })
}
