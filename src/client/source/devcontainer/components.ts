import { posix } from 'node:path'
import { ATTRIBUTES } from '../../../../hooks/workspace/index.ts'
import { digest } from '../../../sdk/names.ts'
import type { Part } from '../devfile/read.ts'
import { labeller } from '../names.ts'
import type { ConversionOptions } from '../options.ts'
import { madeFrom } from '../origins.ts'
import { type Folders, isWithin } from './folders.ts'
import type { Mount, Service } from './service.ts'

/** Kubernetes would read `$(NAME)` and `$$` as its own syntax. */
const literal = (text: string) => text.replace(/\$(?=[$(])/g, '$$$$')

const unlessEmpty = <T>(list: T[] | undefined) => (list?.length ? list : undefined)

/** Builds the containers, and the volumes that they share. */
export class Components {
  readonly #label = labeller(['projects'])
  readonly #volumes = new Map<string, Part>()
  readonly #portOwners = new Map<number, Service>()
  readonly #folders: Folders
  readonly #options: ConversionOptions

  constructor(folders: Folders, options: ConversionOptions) {
    this.#folders = folders
    this.#options = options
  }

  get volumes(): Part[] {
    return [...this.#volumes.values()]
  }

  nameOf(service: Service): string {
    return this.#label(service.name.replace(/^leasehold[-_]/, ''), `service ${service.name}`)
  }

  container(service: Service, image: string, isMain: boolean, attributes: Part = {}): Part {
    const env = [...service.env].map(([name, { value, field }]) => madeFrom(field, { name, value: literal(value) }))
    // A later mount replaces an earlier one at the same path.
    const mounts = new Map(service.mounts.map((mount) => [posix.resolve(mount.target), mount]))
    const binds = [...mounts.values()].filter(({ type }) => type === 'bind')
    const volumes = [...mounts.values()].filter(({ type }) => type !== 'bind')
    const container = {
      image,
      command: unlessEmpty(service.entrypoint?.map(literal)),
      args: unlessEmpty(service.command?.map(literal)),
      env: unlessEmpty(env),
      memoryLimit: service.memoryLimit,
      cpuLimit: service.cpuLimit,
      ...(isMain ? { sourceMapping: this.#folders.sourceMapping } : { mountSources: false }),
      volumeMounts: unlessEmpty(volumes.flatMap((mount) => this.#mount(service, mount, isMain))),
      endpoints: unlessEmpty(this.#endpoints(service)),
    }
    const { workingDir } = service
    const projectMounts = unlessEmpty(binds.flatMap((mount) => this.#bind(mount, isMain)))
    const all = {
      ...attributes,
      ...(workingDir && { [ATTRIBUTES.containerOverrides]: { workingDir } }),
      ...(projectMounts && { [ATTRIBUTES.projectMounts]: projectMounts }),
    }
    return madeFrom(service.field, {
      name: this.nameOf(service),
      attributes: Object.keys(all).length > 0 ? all : undefined,
      container: madeFrom(service.field, container, { image: service.image }),
    })
  }

  #bind({ target, projectPath, untracked, readOnly, field }: Mount, isMain: boolean): Part[] {
    const refuse = (why: string) => {
      this.#options.warn(field.remark(`nothing is mounted at ${target}: ${why}`))
      return []
    }
    if (!projectPath) return refuse('a pod cannot bind a path of the host')
    if (untracked) return refuse(`${projectPath} is not in the project's Git repository`)
    const source = this.#folders.amongProjects(projectPath)
    if (!source) return refuse(`${projectPath} is not part of a repository that the workspace clones`)
    const { workspace, sourceMapping } = this.#folders
    const overlaps = (folder: string) => isWithin(folder, target) || isWithin(target, folder)
    if (isMain && [workspace, sourceMapping].some(overlaps)) return refuse('the project itself is there')
    return [madeFrom(field, { source, path: target, readOnly: readOnly || undefined })]
  }

  #mount(service: Service, { type, source, target, field }: Mount, isMain: boolean): Part[] {
    // The project is on the workspace's own disk already, and a mount point would be in the way of its clone.
    if (isMain && isWithin(this.#folders.workspace, target)) return []
    // The name is a folder of the claim, so it must not depend on the order of the file.
    const wanted = type === 'volume' && source ? source : `${service.name}-${digest(target, 6)}`
    const name = this.#label(`${wanted}-volume`, `volume ${wanted}`)
    this.#volumes.set(name, madeFrom(field, { name, volume: type === 'tmpfs' ? { ephemeral: true } : {} }))
    return [madeFrom(field, { name, path: target })]
  }

  #endpoints(service: Service): Part[] {
    const endpoints = new Map<string, Part>()
    for (const { port, udp, field } of service.ports) {
      // With `network_mode: service:db`, the database's service publishes the ports of both.
      if ((this.#portOwners.get(port) ?? service) !== service) {
        this.#options.warn(field.remark(`${this.#portOwners.get(port)?.name} has port ${port} too, and they share one`))
        continue
      }
      this.#portOwners.set(port, service)
      const name = `${udp ? 'udp' : 'port'}-${port}`
      endpoints.set(name, madeFrom(field, { name, targetPort: port, protocol: udp ? 'udp' : undefined }))
    }
    return [...endpoints.values()]
  }
}
