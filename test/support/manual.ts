import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './programs.ts'

/** The text of each code block of one language in a page. */
export function blocksOf(page: string, language: string): string[] {
  const fenced = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```/gms)
  return [...fenced].filter(([, found]) => found === language).map(([, , text]) => text as string)
}

/** The blocks whose first line is a comment that names a file, by that name. */
export function filesOf(page: string): Record<string, string> {
  const blocks = [...blocksOf(page, 'js'), ...blocksOf(page, 'yaml')]
  return Object.fromEntries(blocks.map((text) => [/^(?:\/\/|#) (\S+)/.exec(text)?.[1], text]))
}
