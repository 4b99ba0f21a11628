import type { FastifyInstance, FastifyReply } from 'fastify'
import {
  credentialOrigins,
  dotfilesUrl,
  gitOrigin,
  isEmail,
  othersIn,
  type Profile,
  type ProfileValues,
  privateKey,
  readProfile,
  withCredential,
  writeProfile,
} from '../../client/workspaces/profile.ts'
import { listSome } from '../../sdk/objects.ts'
import { Refusal } from '../../server/refusal.ts'
import { failureOf } from '../pages/failure.ts'
import { action, alert, type Fields, fieldsIn, hidden, input, labelled, select } from '../pages/forms.ts'
import { type Content, html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { allowing, type Catalogue } from './catalogue.ts'

/** The namespaces in which a visitor may make workspaces, and the one that they asked for or else the first. */
export async function placesOf(visitor: Visitor, catalogue: Catalogue, asked?: string) {
  const candidates = new Set([...catalogue.namespacesOf(visitor.identity), ...(asked ? [asked] : [])])
  const namespaces = await allowing(visitor, 'create', [...candidates])
  const namespace = asked || namespaces[0]
  if (namespace && namespaces.includes(namespace)) return { namespaces, namespace }
  throw new Refusal(403, `You may not create workspaces in ${asked || 'any namespace yet'}.`)
}

function credentialsFrom({ host, user, token, forget }: Fields, { values }: Profile): string | undefined {
  if (forget) return withCredential(values.credentials, gitOrigin(forget))
  if (token === undefined) return undefined
  if (!host || !token || /[\r\n]/.test(token)) throw new Error('Give a Git host, and a token of one line.')
  return withCredential(values.credentials, gitOrigin(host), token, user)
}

/** A field that the form lacks stays as it is, and an empty one is removed. A secret is never sent back to a page. */
function changesIn(fields: Fields, profile: Profile): ProfileValues {
  const { name, email, dotfiles, sshKey, knownHosts, forgetKey } = fields
  if (email && !isEmail(email)) throw new Error('Email: expected an address, such as dev@example.com')
  return {
    name,
    email,
    dotfiles: dotfiles && dotfilesUrl(dotfiles),
    credentials: credentialsFrom(fields, profile),
    sshKey: sshKey ? privateKey(sshKey, 'The SSH key') : forgetKey && '',
    knownHosts: knownHosts && `${knownHosts.replace(/\r\n/g, '\n')}\n`,
  }
}

async function sharingOf({ client }: Visitor, namespace: string): Promise<string | undefined> {
  const others = await othersIn(client, namespace)
  if (others?.length === 0) return undefined
  return others ? `${namespace} is shared with ${listSome(others)}` : `${namespace} may be shared`
}

function forms({ namespace, values }: Profile, typed: Fields, gitHosts: string[], sharing?: string): Content {
  const shown = { ...values, ...typed }
  const form = (label: string, content: Content) =>
    html`<form method="post" action="/settings">${hidden({ namespace })}${content}<div class="actions"><button class="primary">${label}</button></div></form>`
  const consent =
    sharing &&
    html`<label><input type="checkbox" name="anyway" value="yes">Store it here, though others could read and use it</label>`
  const stored = (what: string, fields: Fields) =>
    html`<div class="row"><span class="state good">${what} is stored</span><div class="actions">${action('/settings', 'Remove', what, { namespace, ...fields })}</div></div>`
  const identity = html`<div class="columns">${labelled('Name', input('name', shown.name, html`autocomplete="name"`))}
    ${labelled('Email', input('email', shown.email, html`type="email"`))}</div>
    ${labelled('Dotfiles repository', input('dotfiles', shown.dotfiles), 'Cloned and installed once in each workspace.')}`
  const token = html`<div class="columns">${labelled('Git host', input('host', typed.host ?? gitHosts[0], html`required`))}
    ${labelled('User', input('user', typed.user, html`placeholder="oauth2" autocomplete="off"`))}
    ${labelled('Token', input('token', '', html`type="password" autocomplete="new-password" required`))}</div>${consent}`
  const ssh = html`<div class="columns">${labelled('Private key', html`<textarea name="sshKey" rows="3" spellcheck="false" autocomplete="off"></textarea>`, 'Without a passphrase, so make one for this purpose.')}
    ${labelled('Known hosts', html`<textarea name="knownHosts" rows="3" spellcheck="false">${shown.knownHosts}</textarea>`, 'A host that is not here is accepted at first use.')}</div>${consent}`
  const tokens = credentialOrigins(values.credentials).map((origin) =>
    stored(`A token for ${origin}`, { forget: origin }),
  )
  return html`<section class="card"><h2>Git identity</h2>${form('Save identity', identity)}</section>
    <section class="card"><h2>Tokens</h2>${tokens}${form('Save token', token)}</section>
    <section class="card"><h2>SSH</h2>${values.sshKey && stored('A key', { forgetKey: 'yes' })}${form('Save SSH settings', ssh)}</section>`
}

export function addSettingsPage(app: FastifyInstance, { flags, log }: Context, catalogue: Catalogue): void {
  async function show(reply: FastifyReply, asked: string | undefined, notice: Content, typed: Fields = {}) {
    const { visitor } = reply.request
    const { namespaces, namespace } = await placesOf(visitor, catalogue, asked)
    const [profile, sharing] = await Promise.all([
      readProfile(visitor.client, namespace),
      sharingOf(visitor, namespace),
    ])
    const choice = html`<form class="row" action="/settings">${labelled('Namespace', select('namespace', namespaces, namespace))}<button>Show</button></form>`
    const content = html`${notice}${namespaces.length > 1 && choice}<p class="soft">Every workspace in ${namespace} uses these. A change arrives within about a minute.</p>
      ${sharing && html`<p class="note warning">${sharing}. They could read what you store here.</p>`}${forms(profile, typed, flags.gitHosts, sharing)}`
    return page(reply, 'Settings', content)
  }

  app.get('/settings', async ({ query }, reply) => {
    const { namespace, saved } = fieldsIn(query)
    return show(reply, namespace, saved && html`<p class="note good" role="status">Saved.</p>`)
  })

  app.post('/settings', async ({ visitor, body }, reply) => {
    const fields = fieldsIn(body)
    const { namespace } = await placesOf(visitor, catalogue, fields.namespace)
    try {
      const profile = await readProfile(visitor.client, namespace)
      const changes = changesIn(fields, profile)
      const sharing = (fields.token || fields.sshKey) && !fields.anyway && (await sharingOf(visitor, namespace))
      if (sharing) throw new Error('Nothing was stored, because others could read it. Tick the box to store it anyway.')
      await writeProfile(visitor.client, profile, changes)
    } catch (error) {
      const { statusCode, message } = failureOf(error, log)
      return show(reply.code(statusCode), namespace, alert(message), fields)
    }
    return reply.redirect(`/settings?${new URLSearchParams({ namespace, saved: 'yes' })}`, 303)
  })
}
