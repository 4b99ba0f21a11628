import { FileError } from '../../../files/index.ts'
import type { Field } from '../field.ts'
import type { ConversionOptions } from '../options.ts'
import { objectionTo } from '../private-files.ts'
import type { Tree } from '../tree.ts'

export type Lookup = (name: string) => string | undefined

const MOST_NESTING = 16
const LONGEST_VALUE = 256 * 1024

export function localVariable({ localEnv = {} }: ConversionOptions, name: string): string | undefined {
  return Object.hasOwn(localEnv, name) ? localEnv[name] : undefined
}

export function unsetVariable(name: string): string {
  return `${name} is left empty. To take it from this machine and store it in the Workspace, pass --local-env ${name}`
}

export interface Interpolation {
  lookup: Lookup
  unset(name: string): void
  fail(detail: string): Error
}

function applyOperator(name: string, operator: string, operand: () => string, context: Interpolation): string {
  const value = context.lookup(name)
  const isSet = operator.startsWith(':') ? Boolean(value) : value !== undefined
  if (operator.endsWith('+')) return isSet ? operand() : ''
  if (isSet) return value as string
  if (operator.endsWith('-')) return operand()
  if (operator) throw context.fail(`${name} must be set (${operand()}): define it in .env, or pass --local-env ${name}`)
  context.unset(name)
  return ''
}

/** Just past the brace that closes a reference whose operand starts at `from`. */
function endOfReference(text: string, from: number): number | undefined {
  for (let at = from, open = 1; at < text.length; at++) {
    if (text[at] === '{') open++
    else if (text[at] === '}' && --open === 0) return at + 1
  }
  return undefined
}

/** Compose's `$NAME`, `${NAME}`, `${NAME:-default}`, `${NAME:+other}`, `${NAME:?message}` and `$$`. */
export function interpolate(text: string, context: Interpolation, depth = 0): string {
  if (depth > MOST_NESTING) throw context.fail(`variables are nested more than ${MOST_NESTING} deep`)
  const reference = /\$(?:\$|([A-Za-z_]\w*)|\{(\w*)(:?[-+?])?)/g
  let [result, done] = ['', 0]
  for (let match = reference.exec(text); match; match = reference.exec(text)) {
    const [, bare, braced, operator = ''] = match
    const start = reference.lastIndex
    const end = braced === undefined ? start : endOfReference(text, start)
    if (end === undefined || braced === '' || (!operator && end > start + 1)) {
      throw context.fail('a variable is not well formed; write $$ for a plain $')
    }
    const name = bare ?? braced
    const operand = () => interpolate(text.slice(start, end - 1), context, depth + 1)
    result += text.slice(done, match.index) + (name ? applyOperator(name, operator, operand, context) : '$')
    if (result.length > LONGEST_VALUE) throw context.fail(`a value grows beyond ${LONGEST_VALUE / 1024} KiB`)
    done = reference.lastIndex = end
  }
  return result + text.slice(done)
}

const ENV_LINE =
  /[ \t]*(?:(?:export[ \t]+)?([\w.-]+)[ \t]*(?:[=:](?:[ \t]*"((?:\\.|[^"\\])*)"[ \t]*|[ \t]*'([^']*)'[ \t]*|(?![ \t]*["'])([^\n]*)))?)?(?:#[^\n]*)?(?:\n|$)/sy
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', $: '$$', '"': '"', '\\': '\\' }

/** By Compose's rules. Node's own parser would cut `pass#word` short, and expands nothing. */
export function parseEnvFile(content: string, file: string, options: ConversionOptions, outer: Lookup) {
  const text = content.replace(/\r\n?/g, '\n')
  const variables = new Map<string, string>()
  const lookup: Lookup = (name) => outer(name) ?? variables.get(name)
  for (let at = 0, line = 1; at < text.length; ) {
    const fail = (detail: string) => new FileError(file, detail, { line, column: 1 })
    ENV_LINE.lastIndex = at
    const [whole, name, doubled, single, plain] = ENV_LINE.exec(text) ?? []
    if (!whole) throw fail('expected NAME=value, with any quotes closed')
    const unescaped = doubled?.replace(/\\(.)/g, (sequence, letter) => ESCAPES[letter] ?? sequence)
    const raw = unescaped ?? plain?.replace(/[ \t]#.*/, '').trim()
    const unset = (missing: string) => options.warn(fail(unsetVariable(missing)).message)
    const value = single ?? (raw === undefined ? outer(name ?? '') : interpolate(raw, { lookup, unset, fail }))
    if (name && value !== undefined) variables.set(name, value)
    at += whole.length
    line += whole.split('\n').length - 1
  }
  return variables
}

/** Undefined when it is absent. One kept out of Git reads as empty: whoever can see the Workspace would see it. */
export async function readEnvFile(tree: Tree, path: string, options: ConversionOptions, lookup: Lookup) {
  const bytes = await tree.read(path)
  if (!bytes) return undefined
  const objection = await objectionTo(tree, path, 'values', options)
  if (!objection) return parseEnvFile(new TextDecoder().decode(bytes), tree.label(path), options, lookup)
  options.warn(objection.message)
  return new Map<string, string>()
}

/** Splits a command as a shell would, expanding nothing. */
export function shellWords(field: Field): string[] {
  if (Array.isArray(field.value)) return field.items().map((word) => word.text())
  const text = field.text()
  const word = /(?:[^\s"'\\]|\\.|"(?:\\.|[^"\\])*"|'[^']*')+/gs
  if (text.replace(word, '').trim()) throw field.error('has a quote that is not closed')
  const unquote = (_: string, escaped?: string, doubled?: string, single?: string) =>
    escaped?.replace('\n', '') ?? doubled?.replace(/\\(["\\$`])/g, '$1') ?? single ?? ''
  const words = text.match(word)?.filter((each) => each !== '\\\n') ?? []
  return words.map((each) => each.replace(/\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'/gs, unquote))
}
