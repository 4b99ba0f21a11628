import { posix } from 'node:path'
import { compareQuantities, type FieldPath } from 'leasehold/sdk'
import { AGENT_PORT, DOOR_PORT, EDITOR_PORT } from '../layout.ts'
import { invalid, onceEach, typeOf } from './faults.ts'
import { ATTRIBUTES, type Component, type ContainerComponent, type Devfile } from './schema.ts'

const TYPES = ['container', 'volume', 'image', 'kubernetes', 'openshift', 'plugin', 'custom'] as const
const RESERVED_ENV = ['PROJECTS_ROOT', 'PROJECT_SOURCE']
export const PROJECTS_VOLUME = 'projects'

export type Volume = NonNullable<Component['volume']>
export type PlacedContainer = ContainerComponent & { at: FieldPath }

export interface Components {
  containers: PlacedContainer[]
  /** By name. `projects` is always there. */
  volumes: Map<string, Volume>
}

/** An absolute, normal path that a volume can be mounted at. */
export function mountPath(given: string, at: FieldPath): string {
  const path = posix.resolve('/', given)
  if (path === '/' || /^(\/run)?\/leasehold(\/|$)/.test(path)) throw invalid(`nothing can be mounted at ${path}`, at)
  return path
}

function checkContainer({ name, container, at }: PlacedContainer, volumes: Map<string, Volume>): void {
  const here = [...at, 'container']
  if (name.startsWith('leasehold-')) throw invalid('names that start with leasehold- are reserved', [...at, 'name'])
  if (/[\s{}]/.test(container.image)) throw invalid(`"${container.image}" is not an image's name`, [...here, 'image'])
  for (const [index, mount] of (container.volumeMounts ?? []).entries()) {
    if (volumes.has(mount.name)) continue
    throw invalid(`there is no volume "${mount.name}"`, [...here, 'volumeMounts', index, 'name'])
  }
  const reserved = container.env?.findIndex((variable) => RESERVED_ENV.includes(variable.name)) ?? -1
  if (reserved >= 0) throw invalid('is set for you; use sourceMapping or clonePath', [...here, 'env', reserved, 'name'])
  for (const resource of ['memory', 'cpu'] as const) {
    const [request, limit] = [container[`${resource}Request`], container[`${resource}Limit`]]
    if (request && limit && compareQuantities(request, limit) > 0) {
      throw invalid(`is more than ${resource}Limit, ${limit}`, [...here, `${resource}Request`])
    }
  }
}

function checkEndpoints(containers: PlacedContainer[], warnings: string[]): void {
  const claimName = onceEach('the endpoint name')
  const owners = new Map<number, string>([EDITOR_PORT, AGENT_PORT, DOOR_PORT].map((port) => [port, 'Leasehold']))
  for (const { name, container, at } of containers) {
    for (const [index, endpoint] of (container.endpoints ?? []).entries()) {
      const here = [...at, 'container', 'endpoints', index]
      const owner = owners.get(endpoint.targetPort) ?? name
      claimName(endpoint.name, [...here, 'name'])
      if (owner !== name) throw invalid(`${owner} uses this port, and containers share theirs`, [...here, 'targetPort'])
      owners.set(endpoint.targetPort, name)
    }
    if (container.dedicatedPod) warnings.push(`the container "${name}" shares the pod: dedicatedPod is not supported`)
  }
}

export function readComponents(devfile: Devfile, warnings: string[]): Components {
  const containers: PlacedContainer[] = []
  const volumes = new Map<string, Volume>([[PROJECTS_VOLUME, {}]])
  const claimName = onceEach('the name')
  for (const [index, component] of (devfile.components ?? []).entries()) {
    const at = ['components', index]
    const type = typeOf(component, TYPES, at)
    claimName(component.name, [...at, 'name'])
    if (component.container) containers.push({ ...component, container: component.container, at })
    else if (component.volume) volumes.set(component.name, component.volume)
    else warnings.push(`the ${type} component "${component.name}" is not run: only containers and volumes are`)
  }
  if (devfile.attributes?.[ATTRIBUTES.storageType] === 'ephemeral') {
    warnings.push(`${ATTRIBUTES.storageType} is ignored: files are kept unless their volume says ephemeral`)
  }
  for (const container of containers) checkContainer(container, volumes)
  checkEndpoints(containers, warnings)
  return { containers, volumes }
}

export function publicEndpoints(containers: PlacedContainer[]) {
  return containers
    .flatMap(({ container }) => container.endpoints ?? [])
    .filter(({ exposure = 'public' }) => exposure === 'public')
}

export function mountsSources({ container }: ContainerComponent): boolean {
  return container.mountSources !== false
}

const SERVER_IMAGE =
  /(^|\/)(postgres(ql)?|postgis|mysql|mariadb|mongo(db)?|redis|valkey|memcached|rabbitmq|kafka|elasticsearch|opensearch|cassandra|mssql\/server)(-\d+)?([:@][^/]*)?$/

/** A well-known database or broker: nobody means to work in it, or to go without its entrypoint. */
export function isServer({ container }: ContainerComponent): boolean {
  return SERVER_IMAGE.test(container.image)
}

/** Whether a container runs a program of its own. One that does not is kept alive for people to work in. */
export function keepsEntrypoint(component: ContainerComponent, isWorkedIn: boolean): boolean {
  const { container, attributes } = component
  if (container.command?.length || container.args?.length) return true
  return attributes?.[ATTRIBUTES.keepEntrypoint] ?? (!isWorkedIn || isServer(component))
}

const TOOLCHAIN_IMAGE =
  /(^|\/)(maven|gradle|openjdk|eclipse-temurin|amazoncorretto|node|python|golang|rust|ruby|composer|dotnet\/sdk)([:@][^/]*)?$/

/** Whether a container that commands run in is there for its tools, and not for a program of its own. */
export function holdsTools(component: ContainerComponent): boolean {
  const { image, command, args, endpoints } = component.container
  if (TOOLCHAIN_IMAGE.test(image)) return true
  return mountsSources(component) && !isServer(component) && !command?.length && !args?.length && !endpoints?.length
}

/** The container that people work in. */
export function mainOf(containers: PlacedContainer[]): PlacedContainer | undefined {
  const marked = containers.find(
    ({ attributes }) => attributes?.[ATTRIBUTES.main] || attributes?.[ATTRIBUTES.mergeContribution],
  )
  const tools = containers.filter((container) => !isServer(container))
  return marked ?? tools.find(mountsSources) ?? tools[0] ?? containers[0]
}
