import { createScanner, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import { type Located, locatedList, locatedMap, MOST_NESTING, type Source, TOO_DEEP } from './source.ts'

/** Where each top-level value ends. kubectl takes several in a row, as jq prints them. */
function valueEnds(source: Source): number[] {
  const { text } = source
  const scanner = createScanner(text, true)
  const ends: number[] = []
  let depth = 0
  let unfinished = false
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const first = text[scanner.getTokenOffset()]
    const closes = first === '}' || first === ']'
    if (first === '{' || first === '[') depth++
    else if (closes) depth--
    if (depth > MOST_NESTING) throw source.error(scanner.getTokenOffset(), TOO_DEEP)
    unfinished = !(closes && depth === 0)
    if (!unfinished) ends.push(scanner.getPosition())
  }
  if (ends.length === 0 && !unfinished) return []
  // The last one takes the rest of the text, so that a fault there is found.
  return [...(unfinished ? ends : ends.slice(0, -1)), text.length]
}

function convert(source: Source, start: number, node: Node): Located {
  const offset = start + node.offset
  const children = node.children ?? []
  if (node.type === 'array') {
    return locatedList(
      children.map((item) => convert(source, start, item)),
      offset,
    )
  }
  if (node.type === 'string') return { value: node.value, offset }
  if (node.type !== 'object')
    return { value: node.value, offset, written: source.text.slice(offset, offset + node.length) }
  const fields = new Map<string, Located>()
  for (const property of children) {
    const [key, value] = property.children as [Node, Node]
    const first = fields.get(key.value)
    if (first) throw source.duplicateKey(start + key.offset, key.value, first.offset)
    fields.set(key.value, { ...convert(source, start, value), offset: start + key.offset })
  }
  return locatedMap(fields, offset)
}

/** JSON, with comments and trailing commas allowed. */
export function readJson(source: Source): Located[] {
  return valueEnds(source).map((end, index, ends) => {
    const start = ends[index - 1] ?? 0
    const errors: ParseError[] = []
    const root = parseTree(source.text.slice(start, end), errors, { allowTrailingComma: true })
    if (errors[0]) {
      const cause = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&')
      throw source.error(start + errors[0].offset, `invalid JSON: ${cause.toLowerCase()}`)
    }
    return convert(source, start, root as Node)
  })
}
