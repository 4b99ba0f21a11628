import { type ScalarTag, stringify } from 'yaml'
import { plainValue } from './plain-scalars.ts'

/** Has the library also quote the special keys of YAML 1.1, and what kubectl takes for a number, such as `0X1F`. */
const kubectlScalar: ScalarTag = {
  tag: 'kubectl',
  default: true,
  test: { test: (text: string) => text === '<<' || text === '=' || plainValue(text) !== text } as RegExp,
  resolve: plainValue,
}

/** One document, which readers of YAML 1.1 and 1.2 understand alike. It has no anchors and no folded lines. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: '1.1', compat: [kubectlScalar], aliasDuplicateObjects: false, lineWidth: 0 })
}

export function toYamlStream(values: readonly unknown[]): string {
  return values.map(toYaml).join('---\n')
}

export type ObjectFormat = 'yaml' | 'json'

/** Objects as `kubectl apply -f -` takes them: a YAML stream, or a JSON `List`. */
export function formatObjects(items: readonly unknown[], format: ObjectFormat): string {
  if (format === 'yaml') return toYamlStream(items)
  return `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`
}
