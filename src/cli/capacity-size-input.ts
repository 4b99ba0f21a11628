import { hooks } from '../../hooks/index.ts'
import { Tenant, tenantHook } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace, WorkspaceClass } from '../../hooks/workspace/index.ts'
import type { Demand } from '../capacity/size.ts'
import type { Strategy } from '../capacity/stored-bytes.ts'
import { configAsWorkspace, isWorkspaceConfig } from '../client/source/offline.ts'
import { FileError, onlyDocument, parseDocuments, readDocuments, type SourceDocument } from '../files/index.ts'
import { renderDocuments } from '../files/render-documents.ts'
import { isKind, isQuantity, type Kind, type KubeObject, type Resource, render, typeOf } from '../sdk/index.ts'

export interface SizeFlags {
  users: number
  concurrency: string
  node: string
  workspacesPerUser: number
  size?: string
  image?: string[]
  etcdGb: number
  strategy: Strategy
  output?: 'yaml' | 'json'
}

/** Of the usual length for a personal tenant. */
const TENANT = 'u-first-last-example-com-123456'
const OWNER = { kind: 'User', name: 'first.last@example.com', role: 'owner' }
const NODE_RESOURCE = /^(cpu|memory|ephemeral-storage|pods|volumes|hugepages-\w+|[\w.-]+\/[\w.-]+)$/

function nodeOf(text: string): Demand['node'] {
  const node: Demand['node'] = { pods: 110, volumes: 25 }
  for (const part of text.split(',')) {
    const [name = '', amount = '', extra] = part.split('=').map((word) => word.trim())
    if (!NODE_RESOURCE.test(name) || !isQuantity(amount) || extra !== undefined) {
      throw new Error(
        `--node: cannot read "${part}"; write it like cpu=16,memory=64Gi,nvidia.com/gpu=1,pods=110,volumes=25`,
      )
    }
    node[name] = amount
  }
  if (!node.cpu || !node.memory) throw new Error('--node needs cpu and memory, such as cpu=16,memory=64Gi')
  return node
}

function runningOf({ concurrency, users }: SizeFlags, workspaces: number): number {
  const [, percent, fraction, count] = /^(?:(\d+(?:\.\d+)?)%|(0?\.\d+)|(\d+))$/.exec(concurrency) ?? []
  const running = count ? Number(count) : Math.round(users * (percent ? Number(percent) / 100 : Number(fraction)))
  if (Number.isNaN(running)) throw new Error('--concurrency must be a number of workspaces, or a share such as 60%')
  if (running <= workspaces) return running
  throw new Error(`--concurrency comes to ${running} of only ${workspaces} workspaces; raise --workspaces-per-user`)
}

const objectOf = ({ value }: SourceDocument) => value as Resource<Record<string, unknown> | undefined>

async function readArgument(argument: string, images: string[] | undefined) {
  const [, file = argument, weight = 1] = /^(.+)=(\d+(?:\.\d+)?)$/.exec(argument) ?? []
  if (Number(weight) === 0) throw new FileError(file, 'its weight must be above 0')
  let documents = await readDocuments(file)
  if (!documents[0] || isWorkspaceConfig(documents[0])) {
    const warn = (text: string) => console.error(`${file}: warning: ${text}`)
    documents = [await configAsWorkspace(onlyDocument(documents, file), { images, warn })]
  }
  return documents.map((document) => {
    if (![Workspace, WorkspaceClass, Tier].some((kind: Kind) => isKind(kind, objectOf(document)))) {
      throw document.error(
        [],
        `expected a devfile, a devcontainer.json, or a Workspace, WorkspaceClass or Tier of ${Tier.apiVersion}`,
      )
    }
    const name = documents.length > 1 ? `${file}:${document.locate().line}` : file
    return { document, name, weight: Number(weight) }
  })
}

function rendered(documents: SourceDocument[], now: Date) {
  const { parents, errors } = renderDocuments(hooks, documents, now)
  if (errors[0]) throw errors[0]
  return parents
}

function defaultWorkspace() {
  const name = '(default)'
  const text = JSON.stringify({ ...typeOf(Workspace), metadata: { name: 'workspace' } })
  return { name, weight: 1, document: onlyDocument(parseDocuments(text, name), name) }
}

export async function demandOf(files: string[], flags: SizeFlags): Promise<Demand> {
  const { users, size, strategy } = flags
  const [now, node, workspaces] = [new Date(), nodeOf(flags.node), Math.ceil(users * flags.workspacesPerUser - 1e-9)]
  const running = runningOf(flags, workspaces)
  const inputs = (await Promise.all(files.map((file) => readArgument(file, flags.image)))).flat()
  const ofKind = (kind: Kind) => inputs.filter(({ document }) => isKind(kind, objectOf(document)))
  const classes = ofKind(WorkspaceClass).map(({ document }) => document)
  const tiers = ofKind(Tier).map(({ document }) => document)
  if (tiers[1]) throw tiers[1].error([], 'a second Tier: give one, and size each Tier in a run of its own')
  rendered([...classes, ...tiers], now)
  const [firstClass, tier] = [classes[0], tiers[0]].map((document) => document && objectOf(document).metadata.name)

  const tenant = Tenant.read({
    ...typeOf(Tenant),
    metadata: { name: TENANT },
    spec: { tier, members: [OWNER] },
  } as KubeObject)
  const rendering = render(tenantHook, tenant, { now, related: tiers.map(objectOf) })
  if (rendering.stall) throw rendering.stall
  const named = ofKind(Workspace)
  const mix = (named.length > 0 ? named : [defaultWorkspace()]).flatMap(({ document, name, weight }) => {
    const { metadata, spec } = objectOf(document)
    const value = {
      ...typeOf(Workspace),
      metadata: { name: metadata?.name, namespace: TENANT },
      spec: { class: firstClass, ...spec, ...(size && { size }), started: true },
    }
    const parents = rendered([...classes, { ...document, value }], now)
    return parents.map((workspace) => ({ ...workspace, parent: Workspace.read(value), name, weight }))
  })
  const etcdBytes = flags.etcdGb * 1e9
  return { users, workspaces, running, tenant: { ...rendering, parent: tenant }, mix, node, strategy, etcdBytes }
}
