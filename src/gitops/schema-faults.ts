import { type InstalledKind, metadataSchema, type Structural } from '../manifests/json-schema-kinds.ts'
import { type FieldPath, isRecord, type KubeObject, Stall, Type } from '../sdk/index.ts'
import { faultsOf, unknownFields, withDefaults } from '../sdk/validation.ts'
import { evaluate } from './cel.ts'

/** A CRD's rule reaches a field of one of these names as `__name__`. */
const CEL_RESERVED = new Set(
  'true false null in as break const continue else for function if import let loop package namespace return var void while'.split(
    ' ',
  ),
)

export interface Checked {
  /** With its defaults, as the API server would store it. */
  object: KubeObject
  faults: Stall[]
  /** The rules that could not be evaluated here. */
  unchecked: Stall[]
}

function wholeSchema(installed: InstalledKind) {
  const any = Type.Optional(Type.Unknown())
  const { spec } = installed.kind.definition
  return Type.Object({ apiVersion: any, kind: any, metadata: metadataSchema(installed), spec, status: any })
}

function fieldOf(schema: Structural | undefined, key: string): Structural | undefined {
  return schema?.properties && Object.hasOwn(schema.properties, key)
    ? schema.properties[key]
    : schema?.additionalProperties
}

function asCel(schema: Structural | undefined, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => asCel(schema?.items, item))
  if (!isRecord(value)) return Number.isInteger(value) && schema?.type !== 'number' ? BigInt(value as number) : value
  const fields = Object.entries(value).flatMap(([key, item]) => {
    const names = schema?.properties && CEL_RESERVED.has(key) ? [key, `__${key}__`] : [key]
    return item === undefined ? [] : names.map((name) => [name, asCel(fieldOf(schema, key), item)] as const)
  })
  return new Map(fields)
}

function keyOf(list: Structural, item: unknown): string | undefined {
  const keys = list['x-kubernetes-list-map-keys'] as string[] | undefined
  if (keys) return keys.map((key) => JSON.stringify((item as Record<string, unknown>)[key])).join(', ')
  return list['x-kubernetes-list-type'] === 'set' ? JSON.stringify(item) : undefined
}

/** Walks a value beside its schema and its earlier self, for what plain JSON Schema cannot say. */
class RuleWalk {
  readonly faults: Stall[] = []
  readonly unchecked: Stall[] = []
  readonly #broken: readonly Stall[]

  constructor(broken: readonly Stall[]) {
    this.#broken = broken
  }

  visit(schema: Structural | undefined, value: unknown, old: unknown, path: FieldPath): void {
    if (!schema) return
    this.#rules(schema, value, old, path)
    if (Array.isArray(value)) this.#items(schema, value, Array.isArray(old) ? old : [], path)
    if (!isRecord(value)) return
    for (const [key, item] of Object.entries(value)) {
      const isStatus = path.length === 0 && key === 'status'
      if (!isStatus) this.visit(fieldOf(schema, key), item, isRecord(old) ? old[key] : undefined, [...path, key])
    }
  }

  #items(schema: Structural, items: unknown[], old: unknown[], path: FieldPath): void {
    const earlier = new Map(old.map((item) => [keyOf(schema, item), item]))
    const seen = new Set<string>()
    for (const [index, item] of items.entries()) {
      const key = item == null ? undefined : keyOf(schema, item)
      if (key && seen.has(key)) this.faults.push(new Stall('InvalidSpec', `${key} is listed twice`, [...path, index]))
      if (key) seen.add(key)
      this.visit(schema.items, item, key && earlier.get(key), [...path, index])
    }
  }

  #rules(schema: Structural, value: unknown, old: unknown, path: FieldPath): void {
    const rules = schema['x-kubernetes-validations']?.filter(
      ({ rule }) => old !== undefined || !/\boldSelf\b/.test(rule),
    )
    // A rule may rely on the types of the fields under it, and would only repeat their faults.
    if (!rules?.length || this.#broken.some((fault) => path.every((step, i) => fault.path[i] === step))) return
    const variables = { self: asCel(schema, value), oldSelf: asCel(schema, old ?? null) }
    for (const { rule, message } of rules) {
      const kept = evaluate(rule, variables)
      if (kept === false) this.faults.push(new Stall('InvalidSpec', message, path))
      else if (kept !== true)
        this.unchecked.push(new Stall('NotChecked', `only a cluster can tell whether ${message}`, path))
    }
  }
}

/** Gives all that the API server would say against an object of a kind. Rules about changes need the `old` one. */
export function schemaChecker(installed: InstalledKind): (given: KubeObject, old?: KubeObject) => Checked {
  const schema = wholeSchema(installed)
  return (given, old) => {
    const { status: _, ...written } = given as KubeObject & { spec?: unknown; status?: unknown }
    const object = withDefaults(schema, { ...written, spec: written.spec ?? {} }) as KubeObject
    const broken = faultsOf(schema, object, 'InvalidSpec', [])
    const walk = new RuleWalk(broken)
    walk.visit(installed.schema, object, old, [])
    return {
      object,
      faults: [...unknownFields(schema, written, []), ...broken, ...walk.faults],
      unchecked: walk.unchecked,
    }
  }
}
