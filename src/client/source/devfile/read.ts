import { isRecord } from '../../../sdk/validation.ts'
import type { Field } from '../field.ts'
import { withOrigin } from '../origins.ts'

/** An object of a devfile. The hook checks its shape; here only what is merged or changed is looked at. */
export type Part = Record<string, unknown>

export const partsOf = (list: unknown): Part[] => (Array.isArray(list) ? list.filter(isRecord) : [])

const NOT_TEXT = new Set([
  'autoBuild',
  'dedicatedPod',
  'deployByDefault',
  'ephemeral',
  'hotReloadCapable',
  'isDefault',
  'mountSources',
  'parallel',
  'rootRequired',
  'secure',
  'targetPort',
])

function meaningOfEmpty({ path }: Field): unknown {
  if (path.at(-2) === 'variables') return ''
  return path.at(-1) === 'volume' ? {} : undefined
}

function scalar(field: Field, freeForm: boolean): unknown {
  const { value, path } = field
  const typed = NOT_TEXT.has(path.at(-1) as string) && path.at(-2) !== 'variables'
  // People quote these too.
  if (typed && !freeForm && /^(?:true|false|[1-9]\d{0,4})$/.test(String(value))) return JSON.parse(String(value))
  const asData = typed || (freeForm && !(path.includes('workspaceEnv') && path.at(-1) === 'value'))
  return asData || !field.present ? value : field.text()
}

function copy(field: Field, freeForm: boolean): unknown {
  const { value } = field
  if (Array.isArray(value)) {
    const items = field.items()
    const copies = items.map((item) => copy(item, freeForm) ?? null)
    return withOrigin(copies, (index) => items[index as number] ?? field)
  }
  if (isRecord(value)) {
    const copies = field.entries().flatMap(([key, item]) => {
      const copied = copy(item, freeForm || key === 'attributes') ?? meaningOfEmpty(item)
      return copied === undefined ? [] : [[key, copied]]
    })
    return withOrigin(Object.fromEntries(copies), (key) => (key === undefined ? field : field.get(String(key))))
  }
  return scalar(field, freeForm)
}

/** A devfile as data that remembers its lines. Where text is meant, an unquoted `1.10` or `no` is kept as typed. */
export function readDevfile(field: Field): Part {
  if (field.get('apiVersion').value === '1.0.0') {
    throw field.get('apiVersion').error('this is a version 1 devfile; versions 2.0 to 2.3 are supported')
  }
  return (copy(field, false) ?? {}) as Part
}
