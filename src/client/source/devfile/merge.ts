import { isRecord } from '../../../sdk/validation.ts'
import { blame, originOf, withOrigin } from '../origins.ts'
import { type Part, partsOf } from './read.ts'

/** The top-level lists, and the field that names their items. */
const LISTS = {
  components: 'name',
  commands: 'id',
  projects: 'name',
  starterProjects: 'name',
  dependentProjects: 'name',
}
const NAMED_LISTS = ['env', 'endpoints', 'volumeMounts']
/** An object has one field of each of these sets, so an override that names one replaces the others. */
const UNIONS = [
  ['container', 'kubernetes', 'openshift', 'volume', 'image'],
  ['exec', 'apply', 'composite'],
  ['git', 'zip', 'uri', 'inlined', 'devfileRegistry'],
]
const REFERENCE_FIELDS = ['uri', 'id', 'registryUrl', 'version', 'kubernetes']

/** Both objects' fields, the upper one's winning unless `combine` gives something else. */
function overlay(lower: Part, upper: Part, combine: (below: unknown, above: unknown, key: string) => unknown): Part {
  const fields = new Map(Object.entries(lower))
  for (const [key, value] of Object.entries(upper)) {
    fields.set(key, fields.has(key) ? combine(fields.get(key), value, key) : value)
  }
  const source = (key: unknown) =>
    Object.hasOwn(lower, key as string) && !Object.hasOwn(upper, key as string) ? lower : upper
  return withOrigin(Object.fromEntries(fields), (key) => originOf(source(key), key))
}

function overlayMaps(below: unknown, above: unknown): unknown {
  return isRecord(below) && isRecord(above) ? overlay(below, above, (_, value) => value) : above
}

function overrideList(below: unknown[], above: unknown[], key: string): unknown[] {
  const nameOf = (item: unknown) => (isRecord(item) ? item[key] : item)
  const overrides = new Map(above.map((item) => [nameOf(item), item]))
  const known = new Set(below.map(nameOf))
  const kept = below.map((item) => (overrides.has(nameOf(item)) ? override(item, overrides.get(nameOf(item))) : item))
  return [...kept, ...above.filter((item) => !known.has(nameOf(item)))]
}

/** The devfile specification's strategic merge. */
function override(below: unknown, above: unknown, key = ''): unknown {
  if (Array.isArray(below) && Array.isArray(above) && NAMED_LISTS.includes(key))
    return overrideList(below, above, 'name')
  if (key === 'attributes' || key === 'remotes') return overlayMaps(below, above)
  if (!isRecord(below) || !isRecord(above)) return above
  const merged = overlay(below, above, override)
  for (const union of UNIONS.filter((fields) => fields.some((field) => field in above))) {
    for (const field of union) if (!(field in above)) delete merged[field]
  }
  return merged
}

function checkOverrides(parent: Part, reference: Part, list: string, key: string): void {
  const overrides = reference[list]
  if (!Array.isArray(overrides)) throw blame(reference, [list], 'expected a list')
  const known = new Set(partsOf(parent[list]).map((item) => item[key]))
  const stranger = overrides.findIndex((item) => !known.has(item?.[key]))
  if (stranger < 0) return
  const advice = `the parent has ${[...known].join(', ') || 'none'}. Move a new one to the top-level ${list}`
  throw blame(reference, [list, stranger], `overrides nothing: ${advice}`)
}

/** A parent with the overrides that stand beside the reference to it. */
export function withOverrides(parent: Part, reference: Part): Part {
  const result = overlay(parent, {}, () => undefined)
  for (const [field, value] of Object.entries(reference)) {
    if (Object.hasOwn(LISTS, field)) {
      const key = LISTS[field as keyof typeof LISTS]
      checkOverrides(parent, reference, field, key)
      result[field] = overrideList(partsOf(parent[field]), value as unknown[], key)
    } else if (field === 'variables' || field === 'attributes') result[field] = overlayMaps(parent[field], value)
    else if (!REFERENCE_FIELDS.includes(field)) {
      const known = [...REFERENCE_FIELDS, ...Object.keys(LISTS), 'variables', 'attributes']
      throw blame(reference, [field], `unknown field; known here: ${known.join(', ')}`)
    }
  }
  return result
}

function joinEvents(below: unknown, above: unknown): unknown {
  if (!Array.isArray(below) || !Array.isArray(above)) return above
  const ids = [...new Set([...below, ...above])]
  return withOrigin(ids, (index) => {
    const list = above.includes(ids[index as number]) ? above : below
    return originOf(list, list.indexOf(ids[index as number]))
  })
}

/** The parent's items, then the child's. Of the two, only the child's metadata and version count. */
export function inherit(parent: Part, child: Part): Part {
  const merged = overlay(parent, child, (below, above, field) => {
    if (field === 'events' && isRecord(below) && isRecord(above)) return overlay(below, above, joinEvents)
    if (field === 'variables' || field === 'attributes') return overlayMaps(below, above)
    if (!Object.hasOwn(LISTS, field) || !Array.isArray(below) || !Array.isArray(above)) return above
    const key = LISTS[field as keyof typeof LISTS]
    const taken = new Set(partsOf(below).map((item) => item[key]))
    const repeated = above.findIndex((item) => taken.has(item?.[key]))
    if (repeated < 0) return [...below, ...above]
    throw blame(
      child,
      [field, repeated, key],
      `the parent has this ${key} too; to change it, move it to parent.${field}`,
    )
  })
  delete merged.parent
  if (!child.metadata) delete merged.metadata
  return merged
}
