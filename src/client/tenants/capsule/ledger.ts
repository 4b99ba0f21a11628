import type { Path } from '../../../files/index.ts'
import { formatPath, isRecord, reader, Stall, type TSchema } from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'

/** `looser`: something that Capsule refused is allowed. `stricter`: the reverse. `dropped`: neither. */
export type Effect = 'looser' | 'stricter' | 'dropped'

export interface Note {
  effect: Effect
  file: string
  line: number
  message: string
}

/** Fields that restrict nobody. Any other that is not carried over is taken to be a restriction, unknown ones too. */
const HARMLESS =
  /^(metadata\.(labels|annotations)\.(?!.*capsule\.clastix\.io\/)|spec\.(data|podOptions|serviceOptions\.additionalMetadata)\b|spec\.(owners|additionalRoleBindings|rules\[\d+\]\.permissions\.bindings)\[\d+\]\.(labels|annotations|proxySettings)\b)/

const keyOf = (path: Path) => JSON.stringify(path.map(String))
const checkers = new Map<TSchema, (value: unknown) => unknown>()

/** Whether one of our own schemas takes the value. */
export function fits(schema: TSchema, value: unknown): boolean {
  const check = checkers.get(schema) ?? reader(schema, 'Invalid', [])
  checkers.set(schema, check)
  try {
    check(value)
    return true
  } catch (error) {
    if (error instanceof Stall) return false
    throw error
  }
}

export function isEmpty({ value }: Pick<Field, 'value'>): boolean {
  if (isRecord(value) || Array.isArray(value)) return Object.values(value).every((part) => isEmpty({ value: part }))
  return value === undefined || value === null || value === ''
}

/** Accounts for every field of one Tenant, so that none can be lost without a note. */
export class Ledger {
  readonly notes: Note[] = []
  readonly #settled = new Set<string>()
  readonly #opened = new Set<string>()

  /** Marks a field, with all that is under it, as dealt with. */
  take(field: Field): Field {
    this.#settled.add(keyOf(field.path))
    for (let depth = 0; depth < field.path.length; depth++) this.#opened.add(keyOf(field.path.slice(0, depth)))
    return field
  }

  /** A note about a field that may have parts still to account for. */
  remark(effect: Effect, { document, path }: Field, detail: string): void {
    const message = path.length > 0 ? `${formatPath(path)}: ${detail}` : detail
    this.notes.push({ effect, file: document.file, line: document.locate(path).line, message })
  }

  /** Deals with a field by a note, unless it says nothing. */
  lose(effect: Effect, field: Field, detail: string): void {
    if (!isEmpty(this.take(field))) this.remark(effect, field, detail)
  }

  /** Notes whatever is left under a field. */
  close(field: Field): void {
    const key = keyOf(field.path)
    if (this.#settled.has(key) || isEmpty(field)) return
    if (!this.#opened.has(key) || typeof field.value !== 'object') {
      this.remark(HARMLESS.test(formatPath(field.path)) ? 'dropped' : 'looser', field, 'has no equivalent')
      return
    }
    const parts = Array.isArray(field.value) ? field.items() : field.entries().map(([, part]) => part)
    for (const part of parts) this.close(part)
  }
}
