import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import semver from 'semver'

export interface Pair {
  name: string
  files: [string, string]
  old: any
  next: any
  /** The project's own examples, from the old release. */
  examples: any[]
}

/** The folder holds PROJECT/VERSION/, with each CRD as NAME.json and the release's examples in objects.json. */
export function* changedPairs(folder: string): Generator<Pair> {
  const read = (file: string) => JSON.parse(readFileSync(file, 'utf8'))
  for (const project of readdirSync(folder)) {
    const versions = semver.sort(readdirSync(join(folder, project)))
    for (const [index, version] of versions.slice(1).entries()) {
      const [from, to] = [versions[index], version].map((name) =>
        join(folder, project, name as string),
      ) as Pair['files']
      for (const file of readdirSync(from).filter(
        (file) => file !== 'objects.json' && readdirSync(to).includes(file),
      )) {
        const files: Pair['files'] = [join(from, file), join(to, file)]
        const [old, next] = files.map(read)
        const examples = read(join(from, 'objects.json')).filter(({ kind }: any) => kind === old.spec.names.kind)
        if (!isDeepStrictEqual(old.spec, next.spec)) {
          yield { name: `${project} ${version} ${old.spec.names.kind}`, files, old, next, examples }
        }
      }
    }
  }
}

export const terse = (value: unknown) =>
  JSON.parse(
    JSON.stringify(value, (key, inner) => (key === 'description' && typeof inner === 'string' ? undefined : inner)),
  )

function least(schema: any): unknown {
  if (schema.enum) return schema.enum[0]
  if (schema.type === 'array') return Array.from({ length: schema.minItems ?? 0 }, () => least(schema.items))
  if (schema.type === 'string') return schema.pattern?.includes('ms') ? '1s' : 'a'
  if (schema.type === 'boolean') return true
  if (schema.type !== 'object') return schema.minimum ?? 1
  return Object.fromEntries(
    (schema.required ?? []).map((name: string) => [name, least(schema.properties?.[name] ?? {})]),
  )
}

function extremes(schema: any): unknown[] {
  if (schema.enum) return schema.enum
  if (schema.type === 'string') return ['', 'Not a name!', 'a'.repeat(Math.min(schema.maxLength ?? 5000, 5000))]
  if (schema.type === 'array') return [[], Array(Math.min(schema.maxItems ?? 70, 70)).fill(least(schema.items))]
  return schema.type === 'integer' ? [schema.minimum ?? -1, schema.maximum ?? 2 ** 31 - 1] : [least(schema)]
}

/** Variations of a value, each with an extreme at one place where the schemas' text differs. It knows no check. */
export function* variations(old: any, next: any, value: any = least(old)): Generator<unknown> {
  if (isDeepStrictEqual(old, next)) return
  const own = ({ properties, items, ...rest }: any) => rest
  if (!next || !isDeepStrictEqual(own(old), own(next))) yield* extremes(old)
  if (!next) return
  if (old.items) for (const item of variations(old.items, next.items, value[0])) yield [item]
  for (const [name, field] of Object.entries(old.properties ?? {})) {
    for (const inner of variations(field, next.properties?.[name], value[name])) yield { ...value, [name]: inner }
  }
}
