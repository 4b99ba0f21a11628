import { ATTRIBUTES } from '../../../../hooks/workspace/index.ts'
import { isRecord } from '../../../sdk/validation.ts'
import type { Part } from '../devfile/read.ts'
import type { Field } from '../field.ts'
import type { ConversionOptions } from '../options.ts'
import { madeFrom } from '../origins.ts'
import { asSessionValue } from './container-variables.ts'
import { readBytes, type Service } from './service.ts'

const HOSTNAME = /^[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?$/

/** Plain data, with variables expanded in its text. */
function expanded(field: Field): unknown {
  if (Array.isArray(field.value)) return field.items().map(expanded)
  if (isRecord(field.value)) return Object.fromEntries(field.entries().map(([key, item]) => [key, expanded(item)]))
  return typeof field.value === 'string' ? field.text() : (field.value ?? null)
}

function unlessEmpty<T extends object>(object: T): T | undefined {
  return Object.values(object).some((value) => value !== undefined) ? object : undefined
}

function editorAttributes(config: Field): Part {
  // Before `customizations`, both stood at the top.
  const places = [config, config.get('customizations').get('vscode')]
  const ids = places.flatMap((place) => place.get('extensions').items()).map((id) => id.text())
  const unwanted = new Set(ids.filter((id) => id.startsWith('-')))
  const settings = places.flatMap((place) => place.get('settings').entries())
  return {
    [ATTRIBUTES.extensions]: unlessEmpty(
      [...new Set(ids)].filter((id) => !unwanted.has(id) && !unwanted.has(`-${id}`)),
    ),
    [ATTRIBUTES.settings]: unlessEmpty(Object.fromEntries(settings.map(([key, field]) => [key, expanded(field)]))),
  }
}

function hostRequirements(field: Field, main: Service): Part | undefined {
  const [cpus, memory, storage, gpu] = ['cpus', 'memory', 'storage', 'gpu'].map((key) => field.get(key))
  const needsGpu = main.gpu || isRecord(gpu?.value) || (gpu?.value !== 'optional' && gpu?.flag())
  const needs = {
    cpu: cpus?.optionalText(),
    memory: memory?.present ? readBytes(memory) : undefined,
    storage: storage?.present ? readBytes(storage) : undefined,
    gpu: needsGpu || undefined,
  }
  return unlessEmpty(madeFrom(field, needs, { cpu: cpus }))
}

/** The containers of a pod share one address, so each service's names lead to it. */
function hostAliases(services: Service[], { warn }: ConversionOptions): Part | undefined {
  const hostnames = new Set<string>()
  for (const { hostnames: names, field } of services) {
    for (const name of names) {
      if (HOSTNAME.test(name.toLowerCase())) hostnames.add(name.toLowerCase())
      else warn(field.remark(`"${name}" cannot be a host name in a pod; reach this service at localhost`))
    }
  }
  return hostnames.size > 0 ? { spec: { hostAliases: [{ ip: '127.0.0.1', hostnames: [...hostnames] }] } } : undefined
}

/** What a devfile has no field for. The first service is the main one. */
export function attributesOf(config: Field, services: Service[], folder: string, options: ConversionOptions): Part {
  const main = services[0] as Service
  const user = [config.get('remoteUser'), config.get('containerUser'), main.user].find((field) => field?.present)
  const login = user?.text().split(':')[0]
  const remoteEnv = config.get('remoteEnv')
  const sessionEnv = remoteEnv
    .entries()
    .map(([name, field]) => [name, field.present ? asSessionValue(field) : undefined])
  const attributes = {
    ...editorAttributes(config),
    // The class decides the user's number.
    [ATTRIBUTES.user]: login && !/^\d+$/.test(login) ? login : undefined,
    [ATTRIBUTES.workspaceFolder]: folder,
    [ATTRIBUTES.hostRequirements]: hostRequirements(config.get('hostRequirements'), main),
    [ATTRIBUTES.sessionEnv]: unlessEmpty(Object.fromEntries(sessionEnv)),
    [ATTRIBUTES.podOverrides]: hostAliases(services, options),
  }
  return madeFrom(config, attributes, {
    [ATTRIBUTES.user]: user,
    [ATTRIBUTES.workspaceFolder]: config.get('workspaceFolder'),
    [ATTRIBUTES.sessionEnv]: remoteEnv,
  })
}
