import type { Container } from 'kubernetes-types/core/v1.js'
import { CompositeController } from '../../../manifests/composite-controller.ts'
import { CustomResourceDefinition, crdName } from '../../../manifests/crd.ts'
import { CONTROLLER_ROLE } from '../../../manifests/rbac.ts'
import { ClusterRoleBinding, type Hook, type KubeObject, Pod } from '../../../sdk/index.ts'
import type { Client } from '../../client.ts'
import { Deployment as DeploymentKind } from '../../tenants/kinds.ts'
import { type Deployment, listIfServed, SYSTEM_NAMESPACE } from '../kinds.ts'

export interface Account {
  name: string
  namespace: string
}

export interface Metacontroller {
  /** Its Deployment, StatefulSet or bare pod. */
  workload: KubeObject
  container: Container
  readyPods: number
  /** Of two flags of one name, the later counts. */
  flags: Record<string, string>
}

/** What several checks need, read once. */
export interface Survey {
  client: Client
  now: Date
  /** How long a parent may wait before it counts as stuck. */
  patienceMs: number
  /** Every hook of this version, and those that the cluster should be serving. */
  hooks: readonly Hook[]
  enabled: readonly Hook[]
  controllers: CompositeController[]
  /** Those that the controller's role is bound to. */
  accounts: Account[]
  metacontrollers: Metacontroller[]
  deployments: Deployment[]
}

const StatefulSet = { ...DeploymentKind, kind: 'StatefulSet', plural: 'statefulsets' }

function flagsOf({ command = [], args = [] }: Container): Record<string, string> {
  const given = [...command, ...args].join('\n').matchAll(/^--?([\w-]+)(?:[=\n](?!-)(.*))?$/gm)
  return Object.fromEntries([...given].map(([, name, value = 'true']) => [name, value]))
}

async function metacontrollersOf(client: Client, { name, namespace }: Account): Promise<Metacontroller[]> {
  const owners = [DeploymentKind, StatefulSet].map((kind) => client.list(kind, { namespace }))
  const bare = (await client.list(Pod, { namespace })).filter(({ metadata }) => !metadata.ownerReferences)
  const workloads = [
    ...(await Promise.all(owners)).flat().map((workload) => ({
      workload,
      pod: workload.spec?.template.spec,
      readyPods: workload.status?.readyReplicas ?? 0,
    })),
    ...bare.map((workload) => ({
      workload,
      pod: workload.spec,
      readyPods: Number(workload.status?.phase === 'Running'),
    })),
  ]
  return workloads.flatMap(({ pod, ...rest }) => {
    const container = pod?.containers.find((each) => `${each.name} ${each.image}`.includes('metacontroller'))
    const isTheOne = container && (pod?.serviceAccountName ?? 'default') === name
    return isTheOne ? { ...rest, container, flags: flagsOf(container) } : []
  })
}

export async function survey(client: Client, hooks: readonly Hook[], patienceMs: number): Promise<Survey> {
  const hasCrd = (hook: Hook) => client.find(CustomResourceDefinition, { name: crdName(hook.parent) })
  const [controllers, binding, deployments, crds] = await Promise.all([
    listIfServed(client, CompositeController),
    client.find(ClusterRoleBinding, { name: CONTROLLER_ROLE }),
    client.list(DeploymentKind, { namespace: SYSTEM_NAMESPACE }),
    Promise.all(hooks.map(hasCrd)),
  ])
  const accounts = (binding?.subjects ?? []).filter(({ kind }) => kind === 'ServiceAccount') as Account[]
  const metacontrollers = (await Promise.all(accounts.map((account) => metacontrollersOf(client, account)))).flat()
  const enabled = hooks.filter((hook, index) => !hook.behaviour.optional || crds[index])
  return { client, now: new Date(), patienceMs, hooks, enabled, controllers, accounts, metacontrollers, deployments }
}
