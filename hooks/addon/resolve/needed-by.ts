import type { Installed, Surroundings } from './types.ts'

/** Those that would break without this installed package: they name it, or need an API that only it provides. */
export function neededBy(
  name: string,
  { installed = [], dependants = [], serves }: Pick<Surroundings, 'installed' | 'dependants' | 'serves'>,
): Installed[] {
  const others = installed.filter((entry) => entry.package !== name)
  const lost = new Set(installed.find((entry) => entry.package === name)?.release.provides)
  for (const { release } of others) for (const api of release.provides ?? []) lost.delete(api)
  return [...others, ...dependants].filter(
    ({ release: { dependencies = [], needs = [] } }) =>
      dependencies.some((dependency) => dependency.package === name) ||
      needs.some((api) => lost.has(api) && !serves?.(api)),
  )
}
