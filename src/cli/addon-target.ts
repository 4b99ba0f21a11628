import { Addon, type AnyAddon, ClusterAddon } from '../../hooks/addon/index.ts'
import { ownNamespace } from '../client/workspaces/namespace.ts'
import type { Kind } from '../sdk/objects.ts'
import { type Cluster, type ClusterOptions, connect } from './cluster-options.ts'

export async function namespaceOf({ client, connection }: Cluster, options: ClusterOptions): Promise<string> {
  return options.namespace || connection.namespace || ownNamespace(client)
}

/** As `-o name` prints it, and as the commands take it. */
export const nameOf = ({ kind, metadata }: AnyAddon) => `${kind.toLowerCase()}/${metadata.name}`

export async function openAddon(given: string, options: ClusterOptions) {
  const [, prefix, name] = /^(?:(cluster)?addons?(?:\.leasehold\.dev)?\/)?([^/]+)$/i.exec(given) ?? []
  if (!name) throw new Error(`"${given}" is neither NAME, addon/NAME nor clusteraddon/NAME`)
  const cluster = await connect(options)
  const kind = (prefix ? ClusterAddon : Addon) as Kind<AnyAddon>
  const namespace = prefix ? undefined : await namespaceOf(cluster, options)
  const addon = await cluster.client.find(kind, { name, namespace })
  if (addon) return { client: cluster.client, kind, addon }
  if (prefix) throw new Error(`there is no ClusterAddon ${name}: see \`leasehold addon list -A\``)
  throw new Error(`namespace ${namespace} has no Addon ${name}. For a ClusterAddon, write clusteraddon/${name}`)
}
