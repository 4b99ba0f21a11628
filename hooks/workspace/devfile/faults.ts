import { type FieldPath, Stall } from 'leasehold/sdk'

export const DEVFILE_PATH = ['spec', 'devfile'] as const

/** `path` starts inside the devfile. */
export function invalid(detail: string, path: FieldPath): Stall {
  return new Stall('InvalidDevfile', detail, [...DEVFILE_PATH, ...path])
}

/** Returns a function that throws when it is given a key for the second time. */
export function onceEach(what: string): (key: string | number, path: FieldPath) => void {
  const seen = new Set<string | number>()
  return (key, path) => {
    if (seen.has(key)) throw invalid(`${what} ${JSON.stringify(key)} is used twice`, path)
    seen.add(key)
  }
}

/** The one of `choices` that an entry has. */
export function typeOf<K extends string>(
  entry: Partial<Record<K, unknown>>,
  choices: readonly K[],
  path: FieldPath,
): K {
  const [found, second] = choices.filter((choice) => entry[choice] !== undefined)
  if (!found || second) throw invalid(`needs exactly one of ${choices.join(', ')}`, path)
  return found
}
