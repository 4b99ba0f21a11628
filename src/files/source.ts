/** Steps from a document's root, as in `['spec', 'members', 0]`. */
export type Path = readonly (string | number)[]

/** Both count from 1. */
export interface Position {
  line: number
  column: number
}

/** A fault in a user's file. Its message reads `file:line:column: cause`. */
export class FileError extends Error {
  readonly file: string
  readonly position: Position | undefined
  /** The message without the place. */
  readonly detail: string

  constructor(file: string, detail: string, position?: Position) {
    super(`${file}${position ? `:${position.line}:${position.column}` : ''}: ${detail}`)
    this.file = file
    this.position = position
    this.detail = detail
  }
}

export const MOST_FILE_BYTES = 16 * 2 ** 20
export const MOST_NESTING = 100
export const TOO_DEEP = `nested more than ${MOST_NESTING} levels deep`

/** The text of one file, which turns offsets into positions. */
export class Source {
  readonly file: string
  readonly text: string
  #lineStarts: number[] | undefined

  constructor(file: string, text: string) {
    this.file = file
    this.text = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n')
  }

  position(offset: number): Position {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)]
    let [low, high] = [0, this.#lineStarts.length]
    while (high - low > 1) {
      const middle = (low + high) >> 1
      if ((this.#lineStarts[middle] as number) <= offset) low = middle
      else high = middle
    }
    return { line: low + 1, column: offset - (this.#lineStarts[low] as number) + 1 }
  }

  error(offset: number, detail: string): FileError {
    return new FileError(this.file, detail, this.position(offset))
  }

  duplicateKey(offset: number, key: string, firstOffset: number): FileError {
    return this.error(offset, `duplicate key ${JSON.stringify(key)}, first on line ${this.position(firstOffset).line}`)
  }
}

/** A value as it was read, with the place of each of its parts. */
export interface Located {
  value: unknown
  /** For a field of a map, this is where its key stands. */
  offset: number
  parts?: Map<string | number, Located>
  written?: string | undefined
  tag?: string | undefined
}

export function locatedList(items: Located[], offset: number): Located {
  return { value: items.map((item) => item.value), offset, parts: new Map(items.entries()) }
}

export function locatedMap(fields: Map<string, Located>, offset: number): Located {
  // fromEntries makes `__proto__` a field like any other; an assignment would not.
  return { value: Object.fromEntries(Array.from(fields, ([key, field]) => [key, field.value])), offset, parts: fields }
}
