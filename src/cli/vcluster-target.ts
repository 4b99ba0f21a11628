import { ownNamespace } from '../client/workspaces/namespace.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { say } from './workspace-output.ts'

export interface Options extends ClusterOptions {
  timeout: number
  yes?: boolean
}

/** The cluster, and the VirtualCluster in it that a command is about. */
export async function target(name: string, options: Options, everywhere = false) {
  const { client, connection } = await connect(options)
  const namespace = everywhere ? undefined : (options.namespace ?? connection.namespace ?? (await ownNamespace(client)))
  return { client, connection, ref: { name, namespace }, waiting: { timeout: options.timeout, onProgress: say } }
}
