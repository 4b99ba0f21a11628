import type { FileError, Path, SourceDocument } from '../../files/index.ts'
import { formatPath } from '../../sdk/stall.ts'
import { isRecord } from '../../sdk/validation.ts'

/** A value in a user's file. It checks its own type when it is read, and its errors name the file and line. */
export class Field {
  readonly document: SourceDocument
  readonly path: Path
  /** Undefined for null too: an empty field says nothing. */
  readonly value: unknown
  /** Expands the format's variables in text. */
  readonly #expand: (text: string, field: Field) => string

  constructor(
    document: SourceDocument,
    expand: (text: string, field: Field) => string = (text) => text,
    path: Path = [],
    value: unknown = document.value,
  ) {
    this.document = document
    this.path = path
    this.value = value ?? undefined
    this.#expand = expand
  }

  get present(): boolean {
    return this.value !== undefined
  }

  expanding(expand: (text: string, field: Field) => string): Field {
    return new Field(this.document, expand, this.path, this.value ?? null)
  }

  /** Expands the format's variables in a part of this field's text. */
  expand(text: string): string {
    return this.#expand(text, this)
  }

  #child(key: string | number, value: unknown): Field {
    return new Field(this.document, this.#expand, [...this.path, key], value ?? null)
  }

  #map(): Record<string, unknown> {
    if (this.present && !isRecord(this.value)) throw this.error('expected a map of names to values')
    return (this.value ?? {}) as Record<string, unknown>
  }

  get(key: string): Field {
    const map = this.#map()
    return this.#child(key, Object.hasOwn(map, key) ? map[key] : undefined)
  }

  entries(): [string, Field][] {
    return Object.entries(this.#map()).map(([key, value]) => [key, this.#child(key, value)])
  }

  /** The items of a list. A lone value counts as a list of one. */
  items(): Field[] {
    if (Array.isArray(this.value)) return this.value.map((item, index) => this.#child(index, item))
    return this.present ? [this] : []
  }

  /** A number or boolean gives the text that was typed, so `1.10` and `no` stay as they are. */
  text(): string {
    if (!this.present) throw this.error('is required')
    if (typeof this.value === 'object') throw this.error('expected text')
    if (typeof this.value === 'string') return this.#expand(this.value, this)
    return this.document.written(this.path) ?? String(this.value)
  }

  optionalText(): string | undefined {
    return this.present ? this.text() : undefined
  }

  flag(): boolean | undefined {
    if (!this.present || typeof this.value === 'boolean') return this.value as boolean | undefined
    const text = this.text().toLowerCase()
    if (text !== 'true' && text !== 'false') throw this.error('expected true or false')
    return text === 'true'
  }

  error(detail: string): FileError {
    return this.document.error(this.path, this.path.length > 0 ? `${formatPath(this.path)}: ${detail}` : detail)
  }

  /** The text of a warning about this field. */
  remark(detail: string): string {
    return this.error(detail).message
  }
}
