import { isRecord } from '../../../sdk/validation.ts'
import type { Field } from '../field.ts'
import type { ConversionOptions } from '../options.ts'
import { pathFrom, type Tree } from '../tree.ts'
import type { ComposeProject, Layer } from './compose-files.ts'
import { type Lookup, readEnvFile, shellWords, unsetVariable } from './environment.ts'
import { emptyService, readBytes, readMount, readPort, readShortMount, type Service, toMount } from './service.ts'

const HONOURED = `build command container_name cpus depends_on deploy entrypoint env_file environment extends gpus hostname
  image links mem_limit networks ports profiles tmpfs user volumes working_dir`
/** In one pod these have nothing left to say. */
const NEEDLESS = `expose healthcheck init labels logging network_mode platform pull_policy restart stdin_open
  stop_grace_period tty`
const KNOWN = new Set(`${HONOURED} ${NEEDLESS}`.split(/\s+/))

/** The layers that have a say in a field: those from the last `!override` on, or after the last `!reset`. */
function saying(layers: Layer[], key: string): Layer[] {
  const all = layers.map(({ field, folder }) => ({ field: field.get(key), folder }))
  const tags = all.map(({ field }) => field.document.tag(field.path))
  const from = Math.max(tags.lastIndexOf('!override'), tags.lastIndexOf('!reset') + 1)
  return all.slice(from).filter(({ field }) => field.present)
}

const last = (layers: Layer[], key: string) => saying(layers, key).at(-1)?.field

function itemsOf(layers: Layer[], key: string): Layer[] {
  return saying(layers, key).flatMap(({ field, folder }) => field.items().map((item) => ({ field: item, folder })))
}

/** Compose takes most lists as maps too. */
function namesIn(layers: Layer[], key: string): string[] {
  return saying(layers, key).flatMap(({ field }) =>
    isRecord(field.value) ? Object.keys(field.value) : field.items().map((item) => item.text()),
  )
}

function assignments(field: Field): [name: string, value: string | undefined, field: Field][] {
  if (isRecord(field.value)) return field.entries().map(([name, item]) => [name, item.optionalText(), item])
  return field.items().map((item) => {
    const [name = '', value] = item.text().split(/=(.*)/s, 2)
    return [name, value, item]
  })
}

async function readEnv(layers: Layer[], tree: Tree, lookup: Lookup, options: ConversionOptions) {
  const env: Service['env'] = new Map()
  for (const { field, folder } of itemsOf(layers, 'env_file')) {
    const long = isRecord(field.value)
    const path = pathFrom(folder, (long ? field.get('path') : field).text())
    const variables = await readEnvFile(tree, path, options, lookup)
    const required = !long || field.get('required').flag() !== false
    if (!variables && required)
      options.warn(field.remark(`${tree.label(path)} was not found, so nothing is set from it`))
    for (const [name, value] of variables ?? []) env.set(name, { value, field })
  }
  for (const [name, given, field] of saying(layers, 'environment').flatMap((layer) => assignments(layer.field))) {
    const value = given ?? lookup(name)
    if (value === undefined) options.warn(field.remark(unsetVariable(name)))
    else env.set(name, { value, field })
  }
  return env
}

function mountsOf(layers: Layer[]): Service['mounts'] {
  const volumes = itemsOf(layers, 'volumes').map(({ field, folder }) => {
    const mount = isRecord(field.value) ? readMount(field) : readShortMount(field)
    const relative = mount.type === 'bind' && mount.source && !/^(?:~|[A-Za-z]:)/.test(mount.source)
    return relative ? { ...mount, source: pathFrom(folder, mount.source as string) } : mount
  })
  const scratch = itemsOf(layers, 'tmpfs').map(({ field }) => toMount(field, 'tmpfs', '', field.text().split(':')[0]))
  return [...volumes, ...scratch]
}

function portsOf(layers: Layer[]): Service['ports'] {
  return itemsOf(layers, 'ports').map(({ field }) => {
    if (!isRecord(field.value)) return readPort(field)
    return readPort(field, `${field.get('target').text()}/${field.get('protocol').optionalText() ?? 'tcp'}`)
  })
}

function hostnamesOf(name: string, layers: Layer[]): string[] {
  const networks = saying(layers, 'networks').flatMap(({ field }) => (isRecord(field.value) ? field.entries() : []))
  const aliases = networks.flatMap(([, network]) => network.get('aliases').items())
  const named = [last(layers, 'hostname'), last(layers, 'container_name'), ...aliases]
  const linked = namesIn(layers, 'links').flatMap((link) => link.split(':').slice(1))
  return [name, ...named.flatMap((field) => field?.text() ?? []), ...linked]
}

function resourcesOf(layers: Layer[]): Pick<Service, 'memoryLimit' | 'cpuLimit' | 'gpu'> {
  const resources = saying(saying(layers, 'deploy'), 'resources')
  const limits = saying(resources, 'limits')
  const memory = last(limits, 'memory') ?? last(layers, 'mem_limit')
  const devices = last(saying(resources, 'reservations'), 'devices')
  return {
    memoryLimit: memory && readBytes(memory),
    cpuLimit: (last(limits, 'cpus') ?? last(layers, 'cpus'))?.text(),
    gpu: last(layers, 'gpus') !== undefined || JSON.stringify(devices?.value ?? '').includes('"gpu"'),
  }
}

function warnOfTheRest(layers: Layer[], { warn }: ConversionOptions): void {
  for (const [key, field] of layers.flatMap((layer) => layer.field.entries())) {
    if (!KNOWN.has(key) && !key.startsWith('x-') && field.value) warn(field.remark('is ignored in a workspace'))
  }
}

/** The main service first, then those that `runServices` names or that start by default, and what they depend on. */
function servicesToRun({ services }: ComposeProject, config: Field): string[] {
  const listed = config.get('runServices')
  const named = [config.get('service'), ...listed.items()]
  const unknown = named.find((field) => !services.has(field.text()))
  if (unknown)
    throw unknown.error(`the Compose files have no such service; they have ${[...services.keys()].join(', ')}`)
  const byDefault = [...services].filter(([, layers]) => itemsOf(layers, 'profiles').length === 0).map(([name]) => name)
  const names = new Set([...named.map((field) => field.text()), ...(listed.present ? [] : byDefault)])
  for (const name of names) {
    const layers = services.get(name) ?? []
    const linked = namesIn(layers, 'links').map((link) => link.split(':')[0])
    const sharesNetwork = /^service:(.*)/.exec(last(layers, 'network_mode')?.text() ?? '')?.[1]
    for (const needed of [...namesIn(layers, 'depends_on'), ...linked, sharesNetwork]) {
      if (needed && services.has(needed)) names.add(needed)
    }
  }
  return [...names]
}

export async function composeServices(project: ComposeProject, config: Field, tree: Tree, options: ConversionOptions) {
  const services: Service[] = []
  for (const name of servicesToRun(project, config)) {
    const layers = project.services.get(name) as [Layer, ...Layer[]]
    const [entrypoint, command] = ['entrypoint', 'command'].map((key) => last(layers, key))
    warnOfTheRest(layers, options)
    services.push({
      ...emptyService(name, layers[0].field),
      ...resourcesOf(layers),
      image: last(layers, 'image'),
      build: last(layers, 'build'),
      env: await readEnv(layers, tree, project.lookup, options),
      entrypoint: entrypoint && shellWords(entrypoint),
      command: command && shellWords(command),
      mounts: mountsOf(layers),
      ports: portsOf(layers),
      hostnames: hostnamesOf(name, layers),
      workingDir: last(layers, 'working_dir')?.text(),
      user: last(layers, 'user'),
    })
  }
  return services
}
