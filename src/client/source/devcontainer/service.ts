import type { Field } from '../field.ts'

export interface Mount {
  type: 'bind' | 'volume' | 'tmpfs'
  /** A volume's name. For a bind, an absolute path, or one from the project's root. */
  source?: string
  target: string
  /** For a bind of the project's own files, their path from its root. */
  projectPath?: string
  untracked?: boolean
  readOnly?: boolean
  field: Field
}

export interface Port {
  port: number
  udp?: boolean
  field: Field
}

/** One container, whether devcontainer.json or a Compose file describes it. */
export interface Service {
  name: string
  field: Field
  image?: Field
  /** What would have to be built. */
  build?: Field
  env: Map<string, { value: string; field: Field }>
  entrypoint?: string[]
  command?: string[]
  mounts: Mount[]
  ports: Port[]
  hostnames: string[]
  workingDir?: string
  user?: Field
  memoryLimit?: string
  cpuLimit?: string
  gpu?: boolean
}

export function emptyService(name: string, field: Field): Service {
  return { name, field, env: new Map(), mounts: [], ports: [], hostnames: [] }
}

/** Docker's `512m` and `4gb` count in powers of 1024. */
export function readBytes(field: Field, text = field.text()): string {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([kmgt])?(?:i?b|i)?$/i.exec(text.trim()) ?? []
  if (!amount) throw field.error(`expected a size, such as 512mb or 4gb, found "${text}"`)
  return unit ? `${amount}${unit.toUpperCase()}i` : amount
}

/** The container's side of `3000`, `8080:80` or `127.0.0.1:53:53/udp`. Of a range, only its first port. */
export function readPort(
  field: Field,
  text = typeof field.value === 'number' ? String(field.value) : field.text(),
): Port {
  const [, digits, protocol] = /(?:^|:)(\d+)(?:-\d+)?(?:\/(tcp|udp))?$/.exec(text.trim()) ?? []
  const port = Number(digits)
  if (!(port >= 1 && port <= 65_535)) throw field.error(`expected a port from 1 to 65535, found "${text}"`)
  return { port, udp: protocol === 'udp', field }
}

export function toMount(field: Field, type: string, source: string | undefined, target: string | undefined): Mount {
  if (!target?.startsWith('/')) throw field.error('needs an absolute path as its target')
  return { type: type === 'volume' || type === 'tmpfs' ? type : 'bind', source: source || undefined, target, field }
}

/** `TARGET`, or `SOURCE:TARGET[:MODE]`, where a source that is not a path names a volume. */
export function readShortMount(field: Field, text = field.text()): Mount {
  const [, source, target, mode] = /^(?:((?:[A-Za-z]:[\\/])?[^:]*):)?(\/[^:]*)(?::([\w,]*))?$/.exec(text) ?? []
  const type = source === undefined || /^\w[\w.-]*$/.test(source) ? 'volume' : 'bind'
  return { ...toMount(field, type, source, target), readOnly: mode?.split(',').includes('ro') }
}

/** An object, or the text of Docker's `--mount`. */
export function readMount(field: Field, text = typeof field.value === 'string' ? field.text() : undefined): Mount {
  const pairs = text?.split(',').map((pair) => pair.trim().split(/=(.*)/, 2) as [string, string])
  const typed = pairs && new Map(pairs)
  const option = (...names: string[]) =>
    names.map((name) => (typed ? typed.get(name) : field.get(name).optionalText())).find(Boolean)
  const [source, target] = [option('source', 'src'), option('target', 'destination', 'dst')]
  const readOnly = typed
    ? ['readonly', 'ro'].some((name) => typed.has(name) && !/^(?:false|0)$/.test(typed.get(name) ?? ''))
    : field.get('read_only').flag()
  return { ...toMount(field, option('type') ?? 'volume', source, target), readOnly }
}
