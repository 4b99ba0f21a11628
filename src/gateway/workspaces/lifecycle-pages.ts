import type { FastifyInstance, FastifyRequest } from 'fastify'
import pMap from 'p-map'
import { opensFor, TRASH_DAYS, trashedAt, trashedSpec, WORKSPACE_LABEL } from '../../../hooks/workspace/index.ts'
import { ignoring } from '../../client/errors.ts'
import { gitOwnerOf } from '../../client/git-owner.ts'
import { deleteWorkspace, request } from '../../client/workspaces/lifecycle.ts'
import { findRestorable, isTrash, restoreWorkspace, workspaceOfClaim } from '../../client/workspaces/trash.ts'
import { isRecord, PersistentVolumeClaim } from '../../sdk/index.ts'
import { Refusal } from '../../server/refusal.ts'
import { action, fieldsIn, hidden, relativeTime } from '../pages/forms.ts'
import { type Content, html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { AT_ONCE, type Catalogue } from './catalogue.ts'
import { pathTo, refIn, routeOf } from './paths.ts'
import { repositoryIn } from './repository.ts'
import { notYours, workspaceFor } from './rights.ts'

const RESTORE_WAIT_MS = 25_000
const KEPT = `Where the pruner runs, files stay in the trash for ${TRASH_DAYS} days unless your administrator chose otherwise.`

/** The workspace that a form was made for, and not a later one of its name. */
async function meant(asked: FastifyRequest) {
  const workspace = await workspaceFor(asked.visitor, refIn(asked))
  const { uid = workspace.metadata.uid } = fieldsIn(asked.body)
  if (uid !== workspace.metadata.uid) throw new Refusal(409, `${workspace.metadata.name} was replaced meanwhile.`)
  return workspace
}

function trashCard(claim: PersistentVolumeClaim, { identity }: Visitor, now: number): Content {
  const [ref, spec, at] = [workspaceOfClaim(claim), trashedSpec(claim), trashedAt(claim)]
  if (!ref || !at || !spec || !isTrash(claim)) return undefined
  // Only its owner may create it again. The record is an annotation, which any member can write.
  const isOurs = spec.owner
    ? spec.owner === identity.username
    : Array.isArray(spec.sharedWith) && spec.sharedWith.every(isRecord) && opensFor({ spec }, identity)
  if (!isOurs) return undefined
  const about = [repositoryIn(spec.devfile), ref.namespace, claim.spec?.resources?.requests?.storage]
  return html`<li class="card"><div class="row"><h3>${ref.name}</h3><div class="actions">${action(pathTo(ref, 'restore'), 'Restore', ref.name)}</div></div>
    <p class="soft">${about.filter(Boolean).join(' · ')}<br>Deleted ${relativeTime(at.toISOString(), now)}</p></li>`
}

export function addLifecyclePages(app: FastifyInstance, { now }: Context, catalogue: Catalogue): void {
  for (const verb of ['start', 'stop', 'restart'] as const) {
    app.post(routeOf(verb), async (asked, reply) => {
      await request(asked.visitor.client, await meant(asked), verb)
      return reply.redirect('/', 303)
    })
  }

  app.get(routeOf('delete'), async (asked, reply) => {
    const workspace = await workspaceFor(asked.visitor, refIn(asked))
    const { metadata, spec } = workspace
    const declarer = gitOwnerOf(workspace)
    const content = html`<form class="card" method="post" action="${pathTo(metadata, 'delete')}">${hidden({ uid: metadata.uid })}
      <p>It stops, and its files in ${metadata.namespace} go to the <a href="/trash">trash</a>, from where its owner can restore it.</p>
      <p class="soft">${KEPT}</p>
      ${spec.owner && spec.owner !== asked.visitor.identity.username && html`<p class="note warning">It belongs to ${spec.owner}.</p>`}
      ${declarer && html`<p class="note warning">${declarer} declares it, and will bring it back.</p>`}
      <div class="actions"><button class="danger">Delete</button><a class="button" href="/">Cancel</a></div></form>`
    return page(reply, `Delete ${metadata.name}?`, content)
  })

  app.post(routeOf('delete'), async (asked, reply) => {
    await deleteWorkspace(asked.visitor.client, await meant(asked))
    return reply.redirect('/', 303)
  })

  app.get('/trash', async ({ visitor }, reply) => {
    const claimsIn = async (namespace: string) =>
      (await visitor.client
        .list(PersistentVolumeClaim, { namespace, labelSelector: WORKSPACE_LABEL })
        .catch(ignoring(403))) ?? []
    const cardsIn = async (namespace: string) =>
      (await claimsIn(namespace)).map((claim) => trashCard(claim, visitor, now()))
    const cards = (await pMap(catalogue.namespacesOf(visitor.identity), cardsIn, { concurrency: AT_ONCE }))
      .flat()
      .filter(Boolean)
    const empty = html`<div class="card empty"><h2>The trash is empty</h2></div>`
    return page(
      reply,
      'Trash',
      html`${cards.length > 0 ? html`<ul class="cards">${cards}</ul>` : empty}<p class="soft">${KEPT}</p>`,
    )
  })

  app.post(routeOf('restore'), async (asked, reply) => {
    const { client, identity } = asked.visitor
    const found = await findRestorable(client, refIn(asked))
    if (!opensFor(found.workspace, identity)) throw notYours()
    await restoreWorkspace(client, found, AbortSignal.timeout(RESTORE_WAIT_MS))
    return reply.redirect('/', 303)
  })
}
