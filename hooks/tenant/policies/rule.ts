import type { RuleName } from '../../tier/index.ts'
import { ruleAnnotation, UNSET } from '../labels.ts'

/** One of a Tier's rules, as it applies to some resources. Every string here is CEL. */
export interface Rule {
  name: RuleName
  /** Plural names, with any subresource. */
  resources: string[]
  /** True when the request keeps the rule. */
  kept: string
  /** Leads up to the list of what is allowed. Plain text. */
  allows: string
  /** The message ends with `allows`, because the rule is a switch. */
  isSwitch?: boolean
}

export const OBJECT = 'variables.now'
export const OLD_OBJECT = 'variables.before'

/** What the namespace says for a rule, as text. */
export function ruleText(name: RuleName): string {
  return `variables.rules[?'${ruleAnnotation(name)}'].orValue('')`
}

export function ruleList(name: RuleName): string {
  return `${ruleText(name)}.split(',')`
}

export function orUnset(optional: string): string {
  return `${optional}.orValue('${UNSET}')`
}

export interface ValueRule extends Omit<Rule, 'kept'> {
  /** The list of values in an object that the rule judges. */
  values(object: string): string
  /** True when the value `v` is allowed by the list `allowed`. By default, the list names it or has a "*". */
  passes?: string
}

/** An update is judged only on the values that it adds, so that an object from before a rule can still be fixed or deleted. */
export function valueRule({
  values,
  passes = `v in allowed || '*' in allowed && v != '${UNSET}'`,
  ...rule
}: ValueRule): Rule {
  const judged = `${values(OBJECT)}.all(v, ${passes} || oldObject != null && v in ${values(OLD_OBJECT)})`
  return { ...rule, kept: `[${ruleList(rule.name)}].all(allowed, ${judged})` }
}

/** Skips the work for the usual request. `usual` must imply that the rule is kept. */
export function unless(usual: string, rule: Rule): Rule {
  return { ...rule, kept: `${usual} || ${rule.kept}` }
}

/** Skips the work when the list is "*", as it is by default. */
export function unlessAny(rule: Rule): Rule {
  return unless(`${ruleText(rule.name)} == '*'`, rule)
}

/** For a rule whose list says what is required or denied: skips the work when it is empty. */
export function unlessEmpty(rule: Rule): Rule {
  return unless(`!('${ruleAnnotation(rule.name)}' in variables.rules)`, rule)
}

export function forbiddenLabels(resources: string[]): Rule {
  return unlessEmpty(
    valueRule({
      name: 'forbiddenLabels',
      resources,
      values: (object) => `${object}.metadata.?labels.orValue({}).map(key, key)`,
      passes: "!allowed.exists(f, f.endsWith('*') ? v.startsWith(f.substring(0, size(f) - 1)) : v == f)",
      allows: 'any label key may be used except',
    }),
  )
}
