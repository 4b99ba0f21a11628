import type { Field } from '../field.ts'
import type { ConversionOptions } from '../options.ts'
import { pathFrom, type Tree } from '../tree.ts'
import { type Lookup, localVariable, readEnvFile, unsetVariable } from './environment.ts'
import { readBytes, readMount, readPort, readShortMount, type Service } from './service.ts'

const NEEDLESS = ['--init', '--rm', '--name', '--label', '--platform', '-i', '-t', '-it']

interface Argument {
  flag: string
  value: string
  field: Field
}

/** Takes `--flag=value`, `--flag value` and the two as separate items. */
function argumentsIn(runArgs: Field): Argument[] {
  const found: Argument[] = []
  for (const field of runArgs.items()) {
    const text = field.text()
    const [, flag, value = ''] = /^(-[\w-]+)(?:[= ](.*))?$/s.exec(text) ?? []
    const open = found.at(-1)
    if (!flag && open && !open.value) open.value = text
    else found.push({ flag: flag ?? text, value, field })
  }
  return found
}

interface Context {
  tree: Tree
  /** Turns a path on the host into one from the root of the tree. */
  inTree(path: string): string
  options: ConversionOptions
}

/** Adds to a service what `docker run` arguments mean in a pod, and warns of the others. */
export async function applyRunArgs(service: Service, runArgs: Field, { tree, inTree, options }: Context) {
  const local: Lookup = (name) => localVariable(options, name)
  const env = ({ value: text, field }: Argument) => {
    const [name = '', value = local(name)] = text.split(/=(.*)/s, 2)
    if (value === undefined) options.warn(field.remark(unsetVariable(name)))
    else service.env.set(name, { value, field })
  }
  const envFile = async ({ value, field }: Argument) => {
    const variables = await readEnvFile(tree, inTree(pathFrom('.', value)), options, local)
    if (!variables) options.warn(field.remark(`${value} was not found, so nothing is set from it`))
    for (const [name, text] of variables ?? []) service.env.set(name, { value: text, field })
  }
  const handlers: [string[], (argument: Argument) => unknown][] = [
    [['-e', '--env'], env],
    [['--env-file'], envFile],
    [['-p', '--publish'], ({ field, value }) => service.ports.push(readPort(field, value))],
    [['-v', '--volume'], ({ field, value }) => service.mounts.push(readShortMount(field, value))],
    [['--mount'], ({ field, value }) => service.mounts.push(readMount(field, value))],
    [['-m', '--memory'], ({ field, value }) => Object.assign(service, { memoryLimit: readBytes(field, value) })],
    [['--cpus'], ({ value }) => Object.assign(service, { cpuLimit: value })],
    [['--gpus'], () => Object.assign(service, { gpu: true })],
    [NEEDLESS, () => {}],
  ]
  for (const argument of argumentsIn(runArgs)) {
    const handler = handlers.find(([flags]) => flags.includes(argument.flag))?.[1]
    if (handler) await handler(argument)
    else options.warn(argument.field.remark(`${argument.flag} is ignored in a workspace`))
  }
}
