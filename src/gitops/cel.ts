import { Environment } from '@marcbachmann/cel-js'

const environment = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
})
  .registerFunction('string.find(string): string', (text: string, pattern: string) => text.match(pattern)?.[0] ?? '')
  .registerFunction('string.findAll(string): list<string>', (text: string, pattern: string) => [
    ...(text.match(new RegExp(pattern, 'g')) ?? []),
  ])

type Program = (variables: Record<string, unknown>) => unknown

const programs = new Map<string, Program | undefined>()

export function isEvaluable(expression: string): boolean {
  // JavaScript would read a POSIX character class as something else.
  return !/\[:[a-z]+:\]/.test(expression) && environment.check(expression).valid
}

/** Undefined when only an API server could tell: it uses the authorizer, say, or one of Kubernetes' own functions. */
export function evaluate(expression: string, variables: Record<string, unknown>): unknown {
  if (!programs.has(expression))
    programs.set(expression, isEvaluable(expression) ? environment.parse(expression) : undefined)
  try {
    return programs.get(expression)?.(variables)
  } catch {
    return undefined
  }
}
