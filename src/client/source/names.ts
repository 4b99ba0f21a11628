/** The nearest DNS label to a name that people chose, such as a repository's or a service's. */
export function toLabel(text: string, limit = 63): string {
  const words = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()
  return words
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, limit)
    .replace(/-$/, '')
}

/** Short enough for a label's value, and for the names that are made from it. */
export function workspaceName(text: string): string {
  return toLabel(text, 58) || 'workspace'
}

/** Gives each key a label of its own, and the same one each time. */
export function labeller(reserved: string[] = []): (text: string, key?: string) => string {
  const taken = new Set(reserved)
  const given = new Map<string, string>()
  const uses = new Map<string, number>()
  return (text, key = text) => {
    const stem = toLabel(text, 56) || 'unnamed'
    let label = given.get(key)
    while (label === undefined) {
      const use = (uses.get(stem) ?? 0) + 1
      const candidate = use === 1 ? stem : `${stem}-${use}`
      uses.set(stem, use)
      if (!taken.has(candidate)) label = candidate
    }
    taken.add(label)
    given.set(key, label)
    return label
  }
}
