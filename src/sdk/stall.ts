export type FieldPath = readonly (string | number)[]

/** `['spec', 'members', 0, 'name']` reads `spec.members[0].name`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .replace(/^\./, '')
}

export function atPath(path: FieldPath, detail: string): string {
  return path.length > 0 ? `${formatPath(path)}: ${detail}` : detail
}

/** Thrown by a hook when a person must change something. The parent's children are held as they are. */
export class Stall extends Error {
  /** Stable and CamelCase: it becomes the reason of the `Stalled` condition. */
  readonly reason: string
  /** The parent's field at fault, which lets the CLI point to its line. */
  readonly path: FieldPath
  /** The message without the path. */
  readonly detail: string

  constructor(reason: string, detail: string, path: FieldPath = []) {
    super(atPath(path, detail))
    this.reason = reason
    this.path = path
    this.detail = detail
  }
}
