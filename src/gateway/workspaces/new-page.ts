import type { FastifyInstance, FastifyReply } from 'fastify'
import { personalTenantName, ruleAnnotation, TIER_LABEL } from '../../../hooks/tenant/index.ts'
import { opensFor, Workspace, type WorkspaceClass } from '../../../hooks/workspace/index.ts'
import { ignoring } from '../../client/errors.ts'
import type { Part } from '../../client/source/devfile/read.ts'
import { workspaceName } from '../../client/source/names.ts'
import { applyWorkspace, findClaim } from '../../client/workspaces/lifecycle.ts'
import { readProfile } from '../../client/workspaces/profile.ts'
import { Namespace, typeOf } from '../../sdk/index.ts'
import { Refusal } from '../../server/refusal.ts'
import { failureOf } from '../pages/failure.ts'
import { alert, type Fields, fieldsIn, input, labelled, select } from '../pages/forms.ts'
import { html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import { isUnprompted } from '../same-origin.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { SourceReader } from '../source/reader.ts'
import type { Catalogue } from './catalogue.ts'
import { confirmation } from './confirmation.ts'
import { pathTo } from './paths.ts'
import { repositoryIn } from './repository.ts'
import { placesOf } from './settings-page.ts'

const MOST_NAMESAKES = 20
const CONFIRM_MS = 86_400_000

/** The profile of their own tenant if it has credentials, else the one that the workspace will clone with. */
async function credentialsOf({ client, identity }: Visitor, namespace: string) {
  const valuesIn = async (name: string) => (await readProfile(client, name).catch(ignoring(403)))?.values ?? {}
  const own = await valuesIn(personalTenantName(identity.username))
  return own.credentials || own.sshKey ? own : valuesIn(namespace)
}

/** A name that no workspace or kept claim has, and the visitor's workspace for this repository if they have one. */
async function namesakesOf({ client, identity }: Visitor, stem: string, namespace: string, repository?: string) {
  let existing: Workspace | undefined
  for (let count = 1; ; count++) {
    const metadata = { name: count === 1 ? stem : workspaceName(`${stem.slice(0, 55)}-${count}`), namespace }
    const [workspace, claim] = await Promise.all([client.find(Workspace, metadata), findClaim(client, { metadata })])
    if (!(workspace || claim) || count === MOST_NAMESAKES) return { name: metadata.name, existing }
    const same = workspace && opensFor(workspace, identity) && repositoryIn(workspace.spec.devfile) === repository
    if (same) existing ??= workspace
  }
}

function workspaceIn(fields: Fields, devfile: Part, { identity }: Visitor): Workspace {
  const { name = '', namespace, size, editor } = fields
  if (name !== workspaceName(name)) {
    throw new Error(`Name: expected lower-case letters, digits and inner hyphens, such as ${workspaceName(name)}`)
  }
  const spec = { owner: identity.username, class: fields.class, devfile }
  if (!namespace) throw new Refusal(400, 'The form is incomplete.')
  return {
    ...typeOf(Workspace),
    metadata: { name, namespace },
    spec: { ...spec, size: size || undefined, editor: editor || undefined },
  } as Workspace
}

export function addNewPage(app: FastifyInstance, context: Context, catalogue: Catalogue): void {
  const { account, flags, keys, log, now } = context
  const reader = new SourceReader(context)

  /** Only those that the Tier allows, because reading a repository goes through a class's proxy. */
  async function choicesOf(visitor: Visitor, fields: Fields) {
    const { namespaces, namespace } = await placesOf(visitor, catalogue, fields.namespace)
    const { labels = {}, annotations = {} } = (await account.get(Namespace, { name: namespace })).metadata
    const allowed = TIER_LABEL in labels ? (annotations[ruleAnnotation('workspaceClasses')] ?? '') : '*'
    const classes = catalogue.classes(...allowed.split(','))
    const named = (name: string) => classes.find(({ metadata }) => metadata.name === name)
    const chosen: WorkspaceClass | undefined = fields.class ? named(fields.class) : (named('default') ?? classes[0])
    return { namespaces, namespace, classes: classes.map(({ metadata }) => metadata.name).sort(), chosen }
  }

  function form(reply: FastifyReply, choices: Awaited<ReturnType<typeof choicesOf>>, fields: Fields, fault?: string) {
    const { namespaces, namespace, classes, chosen } = choices
    const hint =
      flags.gitHosts.length > 0
        ? `On ${flags.gitHosts.join(', ')}. The page of a branch or pull request works too.`
        : 'Your administrator has listed no Git host yet.'
    const content = html`${alert(fault)}<form class="card" action="/new">
      ${labelled('Git URL', input('url', fields.url?.replace(/\/\/[^/]*:[^/]*@/, '//'), html`required autofocus inputmode="url"`), hint)}
      <div class="columns">${labelled('Namespace', select('namespace', namespaces, namespace))}
      ${labelled('Class', select('class', classes, chosen?.metadata.name))}</div>
      <details${Boolean(fields.revision || fields.config) && html` open`}><summary>More options</summary><div class="columns">
      ${labelled('Branch, tag or commit', input('revision', fields.revision))}
      ${labelled('Configuration file', input('config', fields.config, html`placeholder="devfile.yaml"`))}</div></details>
      <div class="actions"><button class="primary">Continue</button></div></form>`
    return page(reply, 'New workspace', content)
  }

  app.get('/new', async (request, reply) => {
    const { visitor, query } = request
    const fields = fieldsIn(query)
    const choices = await choicesOf(visitor, fields)
    const { namespace, chosen } = choices
    if (!fields.url || fields.edit || isUnprompted(request, context.hosts.home)) return form(reply, choices, fields)
    try {
      if (!chosen) throw new Refusal(403, `The Tier of ${namespace} does not offer that class.`)
      const read = await reader.read(visitor.identity.username, fields, chosen, await credentialsOf(visitor, namespace))
      const { name, existing } = await namesakesOf(visitor, read.name, namespace, repositoryIn(read.devfile))
      const { url, revision, config } = fields
      const shown = {
        url,
        revision,
        config,
        name,
        namespace,
        class: chosen.metadata.name,
        devfile: await keys.seal('devfile', read.devfile, now() + CONFIRM_MS),
      }
      return page(reply, 'Create this workspace?', confirmation(shown, chosen.spec, { ...read, existing }))
    } catch (error) {
      const { statusCode, headers, message } = failureOf(error, log)
      return form(reply.code(statusCode).headers(headers), choices, fields, message)
    }
  })

  app.post('/new', async ({ visitor, body }, reply) => {
    const fields = fieldsIn(body)
    const devfile = await keys.unseal<Part>('devfile', fields.devfile, now())
    if (!devfile) throw new Refusal(400, 'This form has expired. Follow the link again.')
    try {
      const wanted = workspaceIn(fields, devfile, visitor)
      const { name, namespace } = wanted.metadata
      if (await visitor.client.find(Workspace, wanted.metadata)) {
        throw new Refusal(409, `${namespace} has a workspace named ${name}. Choose another name.`)
      }
      const { workspace } = await applyWorkspace(visitor.client, wanted)
      return reply.redirect(pathTo(workspace.metadata, 'open'), 303)
    } catch (error) {
      const { statusCode, message } = failureOf(error, log)
      const { chosen } = await choicesOf(visitor, fields)
      if (!chosen) throw error
      return page(reply.code(statusCode), 'Create this workspace?', [
        alert(message),
        confirmation(fields, chosen.spec, { devfile }),
      ])
    }
  })
}
