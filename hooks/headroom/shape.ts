import type { Container, PodSpec } from 'kubernetes-types/core/v1.js'
import { canonicalQuantity, compareQuantities, sumQuantities, typeOf } from 'leasehold/sdk'
import { type ClassSpec, planOf, podTemplate, Workspace } from '../workspace/index.ts'

/** It has a project, so that the pod has the agent whatever the editor. Nothing is ever cloned. */
const DEVFILE = { projects: [{ name: 'project', git: { remotes: { origin: 'https://example.com/project.git' } } }] }

/** The pod of a first start in this class and size. */
export function workspacePod(workspaceClass: ClassSpec, size: string | undefined): PodSpec {
  const workspace = Workspace.read({ ...typeOf(Workspace), metadata: { name: 'sample' } })
  const spec = { ...workspace.spec, size, devfile: DEVFILE }
  const { pod, preparation } = podTemplate(planOf({ ...workspace, spec }, workspaceClass))
  return { ...pod.spec, initContainers: [...preparation, ...(pod.spec.initContainers ?? [])] }
}

/** A limit with no request, as GPUs are written, is a request too. */
const requested = ({ resources }: Container) => ({ ...resources?.limits, ...resources?.requests })

/** What the scheduler reserves for a workspace's pod, whose init containers run one at a time before the others. */
export function reservedFor({ containers, initContainers = [] }: PodSpec): Record<string, string> {
  const reserved: Record<string, string> = {}
  for (const [name, amount] of containers.flatMap((container) => Object.entries(requested(container)))) {
    reserved[name] = sumQuantities([reserved[name] ?? 0, amount])
  }
  for (const [name, amount] of initContainers.flatMap((container) => Object.entries(requested(container)))) {
    if (compareQuantities(amount, reserved[name] ?? 0) > 0) reserved[name] = canonicalQuantity(amount)
  }
  return reserved
}
