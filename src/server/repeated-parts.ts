// Metacontroller sends {"controller":…,"parent":…,"children":…,"related":…,"finalizing":…}. The first field is the same
// in every call, and the last two for all parents of one Tier or class. They are most of the bytes, and parsing is most
// of the work, so they are parsed once. Parts are matched byte for byte: the result is always that of JSON.parse.

const CONTROLLER = Buffer.from('{"controller":')
const PARENT = Buffer.from(',"parent":')
const RELATED = Buffer.from(',"related":')
const [OPEN, CLOSE] = [0x7b, 0x7d]
const MOST_PARTS = 64
const LARGEST_PART = 64 * 1024

interface Part {
  bytes: Buffer
  fields: object
}

/** Calls share these values, so a hook that changed one would change another parent's input. */
function frozen<T>(value: T): T {
  if (typeof value === 'object' && value !== null)
    for (const inner of Object.values(Object.freeze(value))) frozen(inner)
  return value
}

/** `start` to `end` is a run of an object's fields, with one byte on either side: a brace or a comma. */
function parseFields(bytes: Buffer, start: number, end: number): object {
  // Braces are lent to the bytes, because adding them to the text would copy it.
  const [first, last] = [bytes[start] as number, bytes[end - 1] as number]
  bytes[start] = OPEN
  bytes[end - 1] = CLOSE
  const text = bytes.toString('utf8', start, end)
  bytes[start] = first
  bytes[end - 1] = last
  return JSON.parse(text)
}

export class RepeatedParts {
  /** The most recently used first. */
  readonly #parts: Part[] = []

  /** Undefined for a body of any other shape, or a malformed one. */
  parse(body: Buffer): object | undefined {
    if (body.at(-1) !== CLOSE || !CONTROLLER.equals(body.subarray(0, CONTROLLER.length))) return undefined
    const parent = body.indexOf(PARENT)
    if (parent < 0) return undefined
    const related = body.lastIndexOf(RELATED)
    try {
      // A mark found inside a value leaves brackets unmatched, so three parts that parse are the body's own fields.
      const head = this.#fieldsOf(body.subarray(0, parent + 1))
      if (related < parent) return Object.assign({}, head, parseFields(body, parent, body.length))
      return Object.assign({}, head, parseFields(body, parent, related + 1), this.#fieldsOf(body.subarray(related)))
    } catch {
      return undefined
    }
  }

  #fieldsOf(bytes: Buffer): object {
    if (bytes.length > LARGEST_PART) return parseFields(bytes, 0, bytes.length)
    const index = this.#parts.findIndex((part) => part.bytes.length === bytes.length && part.bytes.equals(bytes))
    // A copy, because a slice would keep the whole body alive.
    const part = this.#parts[index] ?? {
      fields: frozen(parseFields(bytes, 0, bytes.length)),
      bytes: Buffer.from(bytes),
    }
    this.#parts.splice(index < 0 ? MOST_PARTS - 1 : index, 1)
    this.#parts.unshift(part)
    return part.fields
  }
}
