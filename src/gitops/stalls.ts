import { type FieldPath, type Hook, type KubeObject, type Rendering, type Resource, Stall } from '../sdk/index.ts'

const MOST_STALLS = 50

type Parent = Resource<Record<string, unknown>>

/** Undefined when the rest of the spec would mean something else without the part at fault. */
function without(parent: Parent, [top, field = '', step]: FieldPath): Parent | undefined {
  const value = top === 'spec' ? parent.spec[field] : undefined
  if (Array.isArray(value) && value.length > 0) {
    return {
      ...parent,
      spec: { ...parent.spec, [field]: value.filter((_, index) => step !== undefined && index !== step) },
    }
  }
  return undefined
}

/** Items have left the list since, so an index is taken back to the list as it was written. */
function asWritten({ reason, detail, path }: Stall, parent: Parent, written: Parent): Stall {
  const [top, field = '', step, ...rest] = path
  const [list, whole] = [parent.spec[field], written.spec[field]]
  if (!Array.isArray(list) || !Array.isArray(whole) || typeof step !== 'number') return new Stall(reason, detail, path)
  return new Stall(reason, detail, [top as string, field, whole.indexOf(list[step]), ...rest])
}

/** A hook tells only the first fault that it meets. So the list item at fault is left out, and it is asked again. */
export function allStalls(written: KubeObject, first: Stall | undefined, render: (parent: KubeObject) => Rendering) {
  const stalls: Stall[] = []
  let parent: Parent | undefined = written as Parent
  let stall = first
  while (parent && stall && stalls.length < MOST_STALLS) {
    stalls.push(asWritten(stall, parent, written as Parent))
    parent = without(parent, stall.path)
    stall = parent && render(parent).stall
    // A list that has become too short is our doing.
    if (stall?.reason === 'InvalidSpec' && stall.path.length <= 2) break
  }
  return stalls
}

/** What is left of a parent without the fields that its schema refuses. Its references can still be followed. */
export function salvaged(hook: Hook, parent: KubeObject, faults: readonly Stall[]): KubeObject {
  const { apiVersion, kind, metadata, spec } = parent as Parent
  const refused = new Set(faults.flatMap(({ path }) => (path[0] === 'spec' ? path[1] : [])))
  const fields = Object.entries(spec).filter(
    ([field]) => !refused.has(field) && Object.hasOwn(hook.parent.definition.spec.properties, field),
  )
  return { apiVersion, kind, metadata, spec: Object.fromEntries(fields) } as Parent
}
