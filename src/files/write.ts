import { type ScalarTag, stringify, type Tags } from 'yaml'
import { plainValue } from './plain-scalars.ts'

/** What YAML 1.1 reads as something other than text, such as `yes`, `0X1F` and `<<`. The library quotes it. */
const kubectlScalar: ScalarTag = {
  tag: 'kubectl',
  default: true,
  test: { test: (text: string) => text === '<<' || text === '=' || plainValue(text) !== text } as RegExp,
  resolve: plainValue,
}

/** YAML 1.1 forbids these, or takes them for line breaks, and the library would write them bare. */
const NEEDS_ESCAPE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g

const escapedText: ScalarTag = {
  tag: 'tag:yaml.org,2002:str',
  default: true,
  // kubectl also refuses a block of text whose first line starts with a tab.
  identify: (value) => typeof value === 'string' && (value.search(NEEDS_ESCAPE) >= 0 || /^\s*\t|^\s+$/.test(value)),
  resolve: (text) => text,
  stringify: ({ value }) =>
    JSON.stringify(value).replace(NEEDS_ESCAPE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`),
}

/** One document, which readers of YAML 1.1 and 1.2 understand alike. It has no anchors and no folded lines. */
export function toYaml(value: unknown): string {
  const compat: Tags = [kubectlScalar, 'timestamp', 'intTime', 'floatTime']
  return stringify(value, {
    compat,
    customTags: (tags) => [escapedText, ...tags],
    aliasDuplicateObjects: false,
    lineWidth: 0,
  })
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
