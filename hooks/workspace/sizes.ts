import type { ResourceRequirements } from 'kubernetes-types/core/v1.js'
import { canonicalQuantities, compareQuantities, type QuantityInput, Stall, sumQuantities } from 'leasehold/sdk'
import type { ClassSpec, Size } from './class.ts'
import { DEVFILE_PATH } from './devfile/faults.ts'
import { ATTRIBUTES, type ContainerComponent } from './devfile/schema.ts'
import { requestedSize } from './lifecycle.ts'
import type { Workspace } from './schema.ts'

type Amounts = Record<string, QuantityInput>

interface Needs {
  cpu?: QuantityInput
  memory?: QuantityInput
  gpu?: boolean
}

export interface ChosenSize extends Size {
  /** Someone asked for it, so it is a floor. A default size only fills in what the devfile leaves out. */
  asked: boolean
}

const SIDE_REQUESTS: Amounts = { cpu: '50m', memory: '128Mi' }
const SIDE_LIMITS: Amounts = { memory: '1Gi' }

export function largest(first: QuantityInput, ...rest: (QuantityInput | undefined)[]): QuantityInput {
  return rest.reduce<QuantityInput>((a, b) => (b !== undefined && compareQuantities(b, a) > 0 ? b : a), first)
}

function meets({ resources: { requests = {}, limits = {} } }: Size, needs: Needs): boolean {
  const covers = (name: 'cpu' | 'memory') =>
    compareQuantities(limits[name] ?? requests[name] ?? 0, needs[name] ?? 0) >= 0
  return covers('cpu') && covers('memory') && (!needs.gpu || Object.keys(limits).some((name) => /gpu/i.test(name)))
}

export function chooseSize(workspace: Workspace, { sizes }: ClassSpec, needs: Needs | undefined): ChosenSize {
  const name = requestedSize(workspace)
  const size = sizes.find((candidate) => (name === undefined ? meets(candidate, needs ?? {}) : candidate.name === name))
  if (size) return { ...size, asked: name !== undefined || needs !== undefined }
  const offered = sizes.map((candidate) => candidate.name).join(', ')
  if (name !== undefined) {
    const path = name === workspace.spec.size ? ['spec', 'size'] : []
    throw new Stall('SizeNotFound', `the class has no size "${name}"; it has ${offered}`, path)
  }
  const path = [...DEVFILE_PATH, 'attributes', ATTRIBUTES.hostRequirements]
  throw new Stall('SizeNotFound', `no size of the class meets them; choose one of ${offered} to start anyway`, path)
}

function declared({ container, attributes }: ContainerComponent): { requests: Amounts; limits: Amounts } {
  const overrides = attributes?.[ATTRIBUTES.containerOverrides]?.resources
  const given = (amounts: Record<string, QuantityInput | undefined>) =>
    Object.fromEntries(
      Object.entries(amounts).filter(([, amount]) => amount && compareQuantities(amount, 0) > 0),
    ) as Amounts
  return {
    requests: given({ cpu: container.cpuRequest, memory: container.memoryRequest, ...overrides?.requests }),
    limits: given({ cpu: container.cpuLimit, memory: container.memoryLimit, ...overrides?.limits }),
  }
}

/** Lays a container's own figures over defaults, and moves any default that would contradict them. */
function over(own: ReturnType<typeof declared>, requests: Amounts = {}, limits: Amounts = {}): ResourceRequirements {
  const merged = { requests: { ...requests, ...own.requests }, limits: { ...limits, ...own.limits } }
  for (const [name, request] of Object.entries(merged.requests)) {
    const limit = merged.limits[name]
    if (limit === undefined || compareQuantities(request, limit) <= 0) continue
    if (name in own.requests) merged.limits[name] = request
    else merged.requests[name] = limit
  }
  return { requests: canonicalQuantities(merged.requests), limits: canonicalQuantities(merged.limits) }
}

export function sideResources(component: ContainerComponent): ResourceRequirements {
  return over(declared(component), SIDE_REQUESTS, SIDE_LIMITS)
}

export function mainResources(
  component: ContainerComponent,
  { resources, asked }: ChosenSize,
  editorMemory: QuantityInput | undefined,
): ResourceRequirements {
  const own = declared(component)
  // The devfile's authors sized the container for their tools alone.
  if (own.limits.memory && editorMemory) own.limits.memory = sumQuantities([own.limits.memory, editorMemory])
  for (const kind of asked ? (['requests', 'limits'] as const) : []) {
    for (const [name, amount] of Object.entries(resources[kind] ?? {}))
      own[kind][name] = largest(amount, own[kind][name])
  }
  return over(own, resources.requests, resources.limits)
}
