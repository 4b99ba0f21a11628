// Regular expressions from a file are only ever read as text here, never run.

const LITERAL = '(?:[A-Za-z0-9_/:-]|\\\\?\\.|\\\\[/-])+'
const ALTERNATIVES = new RegExp(`^\\^(?:(${LITERAL})|\\((?:\\?:)?(${LITERAL}(?:\\|${LITERAL})*)\\))\\$$`)
const PREFIX = new RegExp(`^\\^?(${LITERAL}?)(?:\\.[*+]\\$?)?$`)
const SUFFIX = new RegExp(`^\\^?\\.[*+]\\\\?\\.(${LITERAL})\\$?$`)

const unescaped = (text: string) => text.replaceAll('\\', '')

export function matchesAnything(pattern: string): boolean {
  return /^\^?\.[*+]\$?$/.test(pattern)
}

/** The names of `^a$` or `^(a|b)$`. */
export function namesIn(pattern: string): string[] | undefined {
  const [, one, several] = ALTERNATIVES.exec(pattern) ?? []
  return (one ?? several)?.split('|').map(unescaped)
}

/** `a/` for `^a/.*`. Whatever starts with it matches the pattern. */
export function prefixIn(pattern: string): string | undefined {
  const prefix = PREFIX.exec(pattern)?.[1]
  return prefix && unescaped(prefix)
}

/** `example.com` for `^.*\.example\.com$`. */
export function domainIn(pattern: string): string | undefined {
  const domain = SUFFIX.exec(pattern)?.[1]
  return domain && unescaped(domain)
}
