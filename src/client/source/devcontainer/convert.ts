import { posix } from 'node:path'
import { ATTRIBUTES } from '../../../../hooks/workspace/index.ts'
import { digest } from '../../../sdk/names.ts'
import type { Part } from '../devfile/read.ts'
import { Field } from '../field.ts'
import type { ConversionOptions, Layout } from '../options.ts'
import { madeFrom } from '../origins.ts'
import { pathFrom, type TreeFile } from '../tree.ts'
import { attributesOf } from './attributes.ts'
import { settleBinds } from './binds.ts'
import { LIFECYCLE, lifecycleCommands } from './commands.ts'
import { Components } from './components.ts'
import { composeServices } from './compose.ts'
import { MissingComposeFile, readComposeFiles } from './compose-files.ts'
import { localVariable, unsetVariable } from './environment.ts'
import { Folders } from './folders.ts'
import { imagesOf, withoutCompose } from './images.ts'
import { applyRunArgs } from './run-args.ts'
import { keepServerData } from './server-data.ts'
import { emptyService, readMount, readPort, type Service } from './service.ts'

const HONOURED = `appPort build containerEnv containerUser context customizations dockerComposeFile dockerFile extensions
  features forwardPorts hostRequirements image mounts name overrideCommand remoteEnv remoteUser runArgs runServices
  service settings workspaceFolder workspaceMount`
/** They steer a desktop's own Docker or port forwarding, and change nothing inside the container. */
const NEEDLESS = `$schema init otherPortsAttributes overrideFeatureInstallOrder portsAttributes shutdownAction
  updateRemoteUserUID userEnvProbe waitFor`
const KNOWN = new Set([...`${HONOURED} ${NEEDLESS}`.split(/\s+/), ...Object.keys(LIFECYCLE)])
const VARIABLE = /\$\{(\w+)(?::(\w+)(?::([^{}]*))?)?\}/g
const PRIVILEGE = 'is ignored: the class decides what a workspace may do'
const REFUSED = new Map([
  ['initializeCommand', 'is not run: it would run on your own machine'],
  ['privileged', PRIVILEGE],
  ['capAdd', PRIVILEGE],
  ['securityOpt', PRIVILEGE],
  ['secrets', 'is ignored: nothing asks for these'],
])

/** In a setting, the editor expands `${env:NAME}` itself. */
const isSetting = ({ path }: Field) => path[0] === 'settings' || path[2] === 'settings'

function expander(folders: Folders, options: ConversionOptions) {
  const fromHost = (field: Field, name: string, fallback?: string) => {
    const value = localVariable(options, name) ?? fallback
    // A path of the host is left out in any case, with a warning of its own.
    if (value === undefined && field.path[0] !== 'mounts') options.warn(field.remark(unsetVariable(name)))
    return value ?? ''
  }
  const inContainer = (field: Field, name: string, fallback?: string) => {
    if (field.path[0] === 'containerEnv') throw field.error("cannot read the image's variables; move it to remoteEnv")
    if (isSetting(field)) return `\${env:${name}}`
    return fallback ? `\${${name}:-${fallback}}` : `\${${name}}`
  }
  const predefined = new Map([
    ['localWorkspaceFolder', () => folders.local],
    ['localWorkspaceFolderBasename', () => posix.basename(folders.local)],
    ['containerWorkspaceFolder', () => folders.workspace],
    ['containerWorkspaceFolderBasename', () => posix.basename(folders.workspace)],
    ['devcontainerId', () => digest(folders.local)],
  ])
  return (text: string, field: Field) =>
    text.replace(VARIABLE, (reference, kind: string, name?: string, fallback?: string) => {
      if (!name) return predefined.get(kind)?.() ?? reference
      if (kind === 'containerEnv') return inContainer(field, name, fallback)
      return kind === 'localEnv' || (kind === 'env' && !isSetting(field)) ? fromHost(field, name, fallback) : reference
    })
}

async function servicesOf(file: TreeFile, config: Field, configPath: string, options: ConversionOptions) {
  const listed = config.get('dockerComposeFile').items()
  if (listed.length === 0) {
    const [image, ...builds] = ['image', 'build', 'dockerFile'].map((key) => config.get(key))
    const build = builds.find((field) => field.present)
    return [{ ...emptyService('dev', config), image: image?.present && !build ? image : undefined, build }]
  }
  const files = listed.map((field) => ({ field, path: pathFrom(posix.dirname(file.path), field.text()) }))
  const name = config.get('service').text()
  try {
    return await composeServices(await readComposeFiles(file.tree, files, options), config, file.tree, options)
  } catch (error) {
    if (!(error instanceof MissingComposeFile)) throw error
    if (!options.images?.length) throw error.field.error(`${error.message}. ${withoutCompose(config, configPath)}`)
    options.warn(error.field.remark(`${error.message}, so the service "${name}" runs alone`))
    return [emptyService(name, config)]
  }
}

function placeProject(config: Field, main: Service, folders: Folders, { warn }: ConversionOptions): void {
  const [field, declared] = [config.get('workspaceFolder'), config.get('workspaceMount')]
  const own = declared.optionalText() ? [readMount(declared)] : []
  const asked = posix.resolve('/', field.optionalText() ?? own[0]?.target ?? folders.local)
  const mount = folders.projectMount([...own, ...main.mounts], asked)
  if (asked !== '/') folders.choose(asked, mount)
  if (folders.workspace !== asked) warn(field.remark(`the project is at ${folders.workspace}, not at ${asked}`))
  const toProject = ({ source }: Service['mounts'][number]) =>
    source && ['.', '..', '../'].includes(posix.normalize(source))
  main.mounts = main.mounts.filter((other) => other !== mount && (field.present || !toProject(other)))
}

function addPorts(config: Field, services: Service[]): void {
  const main = services[0] as Service
  const taken = new Set(services.flatMap(({ ports }) => ports.map(({ port }) => port)))
  for (const field of [...config.get('forwardPorts').items(), ...config.get('appPort').items()]) {
    const port = readPort(field)
    const host = field.text().split(':')[0]
    if (!taken.has(port.port)) (services.find(({ name }) => name === host) ?? main).ports.push(port)
  }
}

/** Whether the image's own program runs. Compose's default is that it does, and a lone container's that it does not. */
function settleCommand(config: Field, main: Service): Part {
  const overridden = config.get('overrideCommand').flag() ?? main.field === config
  if (overridden) Object.assign(main, { entrypoint: undefined, command: undefined, workingDir: undefined })
  return overridden ? {} : { [ATTRIBUTES.keepEntrypoint]: true }
}

/** A devcontainer.json, and the Compose files that it names, as a devfile. */
export async function convertDevcontainer(file: TreeFile, layout: Layout, options: ConversionOptions): Promise<Part> {
  const folders = new Folders(layout)
  const config = new Field(file.document, expander(folders, options))
  const configPath = posix.relative(layout.folder, file.path)
  const services: Service[] = await servicesOf(file, config, configPath, options)
  const main = services[0] as Service
  const images = imagesOf(services, config, configPath, options)
  for (const [key, field] of config.entries()) {
    const isSet = Array.isArray(field.value) ? field.value.length > 0 : field.value
    if (!KNOWN.has(key) && isSet) options.warn(field.remark(REFUSED.get(key) ?? 'is not a known field, and is ignored'))
  }
  placeProject(config, main, folders, options)
  for (const [name, field] of config.get('containerEnv').entries()) {
    if (field.present) main.env.set(name, { value: field.text(), field })
  }
  for (const field of config.get('mounts').items()) main.mounts.push(readMount(field))
  const inTree = (path: string) => posix.relative(folders.root, posix.resolve(folders.local, path))
  await applyRunArgs(main, config.get('runArgs'), { tree: file.tree, inTree, options })
  addPorts(config, services)
  for (const [index, service] of services.entries()) {
    await settleBinds(service, file.tree, folders)
    keepServerData(service, images[index] as string)
  }

  const mainAttributes = settleCommand(config, main)
  const components = new Components(folders, options)
  const containers = services.map((service, index) =>
    components.container(service, images[index] as string, index === 0, index === 0 ? mainAttributes : {}),
  )
  const { commands, postStart } = lifecycleCommands(config, components.nameOf(main))
  const displayName = config.get('name').optionalText()
  return madeFrom(config, {
    schemaVersion: '2.3.0',
    metadata: displayName ? { displayName } : undefined,
    attributes: attributesOf(config, services, folders.workspace, options),
    components: [...containers, ...components.volumes],
    ...(commands.length > 0 && { commands, events: { postStart } }),
  })
}
