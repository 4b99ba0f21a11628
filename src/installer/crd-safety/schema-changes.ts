import { keywordChanges } from './keywords.ts'
import { ANYTHING, type Change, fieldOf, otherKeys, RESOURCE_FIELDS, type Schema } from './types.ts'

/** How the new schema differs for the fields that the old one has. A new field breaks nobody. */
export function schemaChanges(old: Schema, next: Schema, path = ''): Change[] {
  if (old === next) return []
  const here = keywordChanges(old, next).map((found): Change => ({ ...found, path: path || '.' }))
  if (here.some(({ check }) => check === 'type')) return here
  const items = old.items && next.items ? schemaChanges(old.items, next.items, `${path}[*]`) : []
  return [...here, ...items, ...fieldChanges(old, next, path)]
}

function fieldChanges(old: Schema, next: Schema, path: string): Change[] {
  const isResource = path === '' || next['x-kubernetes-embedded-resource']
  const names = new Set([...Object.keys(old.properties ?? {}), ...Object.keys(next.properties ?? {})])
  const named = [...names].sort().flatMap((name) => {
    const [from, to] = [old, next].map((schema) =>
      isResource && RESOURCE_FIELDS.includes(name)
        ? builtIn(name, fieldOf(schema, name))
        : (fieldOf(schema, name) ?? otherKeys(schema)),
    )
    return oneField(from, to, `${path}.${name}`)
  })
  return [...named, ...oneField(otherKeys(old), otherKeys(next), `${path}.*`)]
}

/** A schema can restrict these fields, but leaving them out removes nothing. */
function builtIn(name: string, schema: Schema = {}): Schema {
  if (name !== 'metadata') return { ...schema, type: 'string' }
  const properties = { name: { type: 'string' }, generateName: { type: 'string' }, ...schema.properties }
  return { ...schema, type: 'object', properties }
}

function oneField(from: Schema | undefined, to: Schema | undefined, path: string): Change[] {
  if (!from || from === to) return []
  if (!to) return [{ check: 'fieldRemoval', severity: 'breaking', path, what: 'is removed' }]
  if (to !== ANYTHING) return schemaChanges(from, to, path)
  return [{ check: 'fieldRemoval', severity: 'harmless', path, what: 'is no longer described, but is still kept' }]
}
