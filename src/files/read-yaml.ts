import {
  type Alias,
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  type ParsedNode,
  Parser,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from 'yaml'
import { plainValue } from './plain-scalars.ts'
import { type Located, locatedList, locatedMap, MOST_NESTING, type Source, TOO_DEEP } from './source.ts'

const MOST_ALIASED_MIB = 4
/** What a value costs beside its text, so that aliases of empty lists count too. */
const BYTES_PER_VALUE = 32
const RESOLVED_TAG = /^tag:yaml\.org,2002:(?:int|float|bool|null)$/

/** The library's own loop, but with a stop before nesting can exhaust the stack. */
function* tokens(source: Source): Generator<CST.Token> {
  const parser = new Parser()
  for (const lexeme of new Lexer().lex(source.text)) {
    yield* parser.next(lexeme)
    if (parser.stack.length > 2 * MOST_NESTING) throw source.error(parser.offset, TOO_DEEP)
  }
  yield* parser.end()
}

/** The library's own conversion takes quadratic time in keys and in aliases, and forgets where values stood. */
class Converter {
  readonly #source: Source
  readonly #anchors = new Map<string, ParsedNode>()
  readonly #targets = new Map<Alias, ParsedNode>()
  /** The outermost alias that is being expanded. */
  #alias: Alias.Parsed | undefined
  #aliasedBytes = 0

  constructor(source: Source) {
    this.#source = source
  }

  document(root: ParsedNode): Located {
    this.#anchors.clear()
    return this.#convert(root, 0)
  }

  #convert(node: ParsedNode, depth: number): Located {
    const [offset] = node.range
    if (isAlias(node)) return { ...this.#expand(node, depth), offset }
    this.#account(node)
    const { tag } = node
    if (isScalar(node)) {
      return { value: this.#scalar(node), offset, tag, written: node.type === 'PLAIN' ? node.source : undefined }
    }
    if (depth >= MOST_NESTING) throw this.#source.error(offset, TOO_DEEP)
    if (isMap(node)) return { ...this.#map(node, depth + 1), tag }
    const items = node.items.map((item) => this.#convert(item, depth + 1))
    return { ...locatedList(items, offset), tag }
  }

  #account(node: Exclude<ParsedNode, Alias.Parsed>): void {
    if (!this.#alias) {
      if (node.anchor) this.#anchors.set(node.anchor, node)
      return
    }
    this.#aliasedBytes += BYTES_PER_VALUE + (isScalar(node) ? node.source.length : 0)
    if (this.#aliasedBytes > MOST_ALIASED_MIB * 2 ** 20) {
      throw this.#source.error(this.#alias.range[0], `aliases expand to more than ${MOST_ALIASED_MIB} MiB`)
    }
  }

  #expand(alias: Alias.Parsed, depth: number): Located {
    const target = this.#targets.get(alias) ?? this.#anchors.get(alias.source)
    const [offset] = alias.range
    if (!target) throw this.#source.error(offset, `no anchor &${alias.source} comes before this alias`)
    if (offset < target.range[1]) throw this.#source.error(offset, `the anchor &${alias.source} contains itself`)
    this.#targets.set(alias, target)
    const outer = this.#alias
    this.#alias ??= alias
    const expanded = this.#convert(target, depth)
    this.#alias = outer
    return expanded
  }

  #scalar({ source, tag, type, range }: Scalar.Parsed): unknown {
    const value = (tag ? RESOLVED_TAG.test(tag) : type === 'PLAIN') ? plainValue(source) : source
    if (Number.isNaN(value)) throw this.#source.error(range[0], `Kubernetes has no number ${source}; quote it`)
    return value
  }

  #key(node: ParsedNode, depth: number): string {
    const { value, parts, offset } = this.#convert(node, depth)
    if (parts) throw this.#source.error(offset, 'a key must be text; quote a value that starts with {{')
    return isScalar(node) ? node.source : String(value)
  }

  #map({ items, range }: YAMLMap.Parsed, depth: number): Located {
    const fields = new Map<string, Located>()
    const written = new Map<string, number>()
    for (const pair of items) {
      const key = this.#key(pair.key, depth)
      const [offset] = pair.key.range
      const field = { ...(pair.value ? this.#convert(pair.value, depth) : { value: null }), offset }
      const first = written.get(key)
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') this.#merge(field, fields)
      else if (first !== undefined) throw this.#source.duplicateKey(offset, key, first)
      else {
        written.set(key, offset)
        fields.set(key, field)
      }
    }
    return locatedMap(fields, range[0])
  }

  #merge(merged: Located, fields: Map<string, Located>): void {
    for (const map of Array.isArray(merged.value) ? (merged.parts?.values() ?? []) : [merged]) {
      if (!map.parts || Array.isArray(map.value)) throw this.#source.error(map.offset, '<< can merge only maps')
      for (const [key, field] of map.parts) if (!fields.has(key as string)) fields.set(key as string, field)
    }
  }
}

function explain({ code, message, pos }: YAMLError, { text }: Source): string {
  const line = text.slice(text.lastIndexOf('\n', pos[0]) + 1).split('\n', 1)[0] as string
  if (line.startsWith('```')) return 'remove the Markdown fence'
  if (line.includes('\u00a0')) return 'this line has a no-break space, as pasted from a web page; use a plain one'
  if (code === 'MULTILINE_IMPLICIT_KEY') return 'expected a key, a colon and a space'
  if (code === 'BLOCK_AS_IMPLICIT_KEY') return 'check the indentation here, and quote a value that contains ": "'
  return message
}

export function readYaml(source: Source): Located[] {
  const converter = new Converter(source)
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false })
  const documents: Located[] = []
  for (const { errors, contents } of composer.compose(tokens(source), true, source.text.length)) {
    if (errors[0]) throw source.error(errors[0].pos[0], `invalid YAML: ${explain(errors[0], source)}`)
    if (contents) documents.push(converter.document(contents))
  }
  return documents
}
