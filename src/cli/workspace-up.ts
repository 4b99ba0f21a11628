import type { Workspace } from '../../hooks/workspace/index.ts'
import { whoAmI } from '../client/identity.ts'
import { workspaceName } from '../client/source/names.ts'
import { resolveSource } from '../client/source/resolve.ts'
import { checkedWorkspace } from '../client/workspaces/check.ts'
import { type Applied, applyWorkspace } from '../client/workspaces/lifecycle.ts'
import { askToRun } from '../client/workspaces/progress.ts'
import { isQuantity } from '../sdk/quantity.ts'
import type { OpenOptions } from './workspace-open.ts'
import { dryRunNote, printAs, say, warn } from './workspace-output.ts'
import { follow, followRequest, openSession, type Session, suggestion } from './workspace-session.ts'

interface UpOptions extends OpenOptions {
  name?: string
  owner?: string
  revision?: string
  class?: string
  editor?: string
  storage?: string
  image?: string[]
  config?: string | false
  starter?: string
  registry?: string
  localEnv?: string[]
  readUntracked?: boolean
  detach?: boolean
}

const OUTCOMES: Record<Applied['outcome'], string> = {
  created: 'was created',
  restored: 'was created, with the files that an earlier one of that name left',
  updated: 'was updated; its files, and the revision that is checked out, stay as they are',
  unchanged: 'exists already',
  managed: 'is declared in Git or by Helm, so its spec was left alone',
}

function localEnvOf(choices: string[] = []): Record<string, string> {
  return Object.fromEntries(
    choices.map((choice) => {
      const [name = '', value = process.env[name]] = choice.split(/=(.*)/s, 2)
      if (value === undefined) throw new Error(`--local-env: ${name} is not set`)
      return [name, value]
    }),
  )
}

async function wantedWorkspace(source: string, namespace: string | undefined, options: UpOptions): Promise<Workspace> {
  const { image: images, editor, size, storage, owner } = options
  const { name, devfile, file } = await resolveSource(source, {
    ...options,
    images,
    localEnv: localEnvOf(options.localEnv),
    warn,
    onStep: say,
  })
  say(file ? `Using ${file}` : `No devfile or devcontainer.json: using ${images?.[0] ?? "the class's default image"}`)
  const spec = { class: options.class, editor, size, storage, owner }
  return checkedWorkspace({ name: options.name ?? name, namespace }, devfile, spec)
}

function checkFlags({ name, storage }: UpOptions): void {
  if (name !== undefined && name !== workspaceName(name)) {
    throw new Error(`--name: expected lower-case letters, digits and inner hyphens, such as ${workspaceName(name)}`)
  }
  if (storage !== undefined && !/[A-Za-z]$/.test(isQuantity(storage) ? storage : '')) {
    throw new Error('--storage: expected a size with its unit, such as 50Gi')
  }
}

async function start(session: Session, { workspace, outcome }: Applied): Promise<Workspace> {
  const { wait, size } = session.options
  if (outcome === 'created' || outcome === 'restored') return wait ? follow(session, workspace, 'Running') : workspace
  const asked = await askToRun(session.client, workspace, size)
  return wait ? followRequest(session, workspace, asked, 'Running') : asked
}

export async function up(source: string, options: UpOptions): Promise<void> {
  checkFlags(options)
  if (options.dryRun === 'client') {
    await printAs(options.output ?? 'yaml', await wantedWorkspace(source, options.namespace, options))
    return
  }
  // First, so that nobody waits for a repository to learn that they are not signed in.
  const session = await openSession(options)
  const owner = options.owner ?? (await whoAmI(session.client)).username
  const wanted = await wantedWorkspace(source, session.namespace, { ...options, owner })
  const applied = await applyWorkspace(session.client, wanted, { named: Boolean(options.name), signal: session.signal })
  say(
    `The workspace ${wanted.metadata.name} in ${session.namespace} ${OUTCOMES[applied.outcome]}${dryRunNote(options)}`,
  )
  if (options.owner !== undefined && applied.workspace.spec.owner !== options.owner)
    warn('--owner is ignored: an owner is fixed when the workspace is made')
  const workspace = options.dryRun ? applied.workspace : await start(session, applied)
  if ((await printAs(options.output, workspace)) || options.dryRun || !options.wait) return
  if (options.detach)
    return console.log(`${wanted.metadata.name} is running; ${suggestion(session, 'open', workspace)} opens it`)
  await (await import('./workspace-open.ts')).openEditor(session, workspace, options, { optional: true })
}
