import { shellQuote } from '../../../../hooks/workspace/layout.ts'
import type { Field } from '../field.ts'

const REFERENCE = /\$\{containerEnv:(\w+)(?::([^{}]*))?\}/g

/** Writes a field's plain text one way, and its references to the container's variables another. */
function rewrite(field: Field, plain: (text: string) => string, variable: (name: string, fallback?: string) => string) {
  if (typeof field.value !== 'string') return plain(field.text())
  const pieces = field.value.split(REFERENCE)
  let result = ''
  for (let at = 0; at < pieces.length; at += 3) {
    const [text, name, fallback] = pieces.slice(at, at + 3)
    if (text || pieces.length === 1) result += plain(field.expand(text ?? ''))
    if (name) result += variable(name, fallback)
  }
  return result
}

/** One word for a shell, in which only `${containerEnv:NAME}` expands. */
export function asShellWord(field: Field): string {
  return rewrite(field, shellQuote, (name, fallback) =>
    fallback ? `"\${${name}:-"${fallback.replace(/["`\\$]/g, '\\$&')}"}"` : `"\${${name}}"`,
  )
}

/** A value of the session's environment, where `$$` is a plain `$`. */
export function asSessionValue(field: Field): string {
  const variable = (name: string, fallback?: string) => {
    if (/["'`\\$]/.test(fallback ?? '')) throw field.error('a default cannot hold a quote, a backslash or $')
    return fallback ? `\${${name}:-${fallback}}` : `\${${name}}`
  }
  return rewrite(field, (text) => text.replaceAll('$', '$$$$'), variable)
}
