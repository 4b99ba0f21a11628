import type { StatusCause } from 'kubernetes-types/meta/v1.js'
import type { Client } from '../../client/client.ts'
import { isApiError } from '../../client/errors.ts'
import { build } from '../../sdk/objects.ts'
import { Crd, PROSE, type Rule, type Schema } from './types.ts'

// The API server checks a schema's defaults as it checks objects, CEL rules included. So it is shown a CRD whose default
// is the objects to judge. A second default is always wrong: nothing can be stored, and the answer proves that it looked.

const GROUP = 'probe.leasehold.dev'
const ALWAYS_WRONG = { type: 'string', minLength: 1, default: '' }
const MARK = /leasehold-rule-(\d+)$/

const REASONS: Record<string, string> = {
  FieldValueRequired: 'is required',
  FieldValueNotSupported: 'has a value that is not allowed',
  FieldValueTypeInvalid: 'has the wrong type or format',
  FieldValueTooLong: 'is too long',
  FieldValueTooMany: 'has too many entries',
}

/** The schema less its prose, its defaults, and the rules about updates, which no stored object can break. */
function bare(schema: Schema, restate: (rule: Rule) => Rule): Schema {
  const { properties, items, additionalProperties: others, default: _, ...rest } = schema
  const copy: Schema = Object.fromEntries(Object.entries(rest).filter(([keyword]) => !PROSE.includes(keyword)))
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, bare(field, restate)])
  if (fields.length > 0) copy.properties = Object.fromEntries(fields)
  if (items) copy.items = bare(items, restate)
  if (others) copy.additionalProperties = others === true ? others : bare(others, restate)
  const rules = schema['x-kubernetes-validations']?.filter(({ rule }) => !/\boldSelf\b/.test(rule))
  if (rules) copy['x-kubernetes-validations'] = rules.map(restate)
  return copy
}

/** Gives a function that says what the API server finds wrong in some objects, in words that hold none of their values. */
export function judgeBy(client: Client, schema: Schema): (objects: unknown[]) => Promise<string[]> {
  const rules: Rule[] = []
  const mark = (rule: Rule) => ({ rule: rule.rule, message: `leasehold-rule-${rules.push(rule) - 1}` })
  const items = { ...bare(schema, mark), type: 'object', 'x-kubernetes-embedded-resource': true }
  if (!items.properties) items['x-kubernetes-preserve-unknown-fields'] = true

  function describe({ field = '', reason = '', message = '' }: StatusCause): string {
    const path = field.replace(/^.*?\[objects\]\.default(\.?\[\d+\])?/, '').replace(/^\.?<nil>$/, '') || 'the object'
    const rule = rules[Number(MARK.exec(message)?.[1])]
    return `${path} ${rule ? `breaks the rule "${rule.message ?? rule.rule}"` : (REASONS[reason] ?? 'is invalid')}`
  }

  return async (objects) => {
    const properties = { objects: { type: 'array', items, default: objects }, proof: ALWAYS_WRONG }
    const version = {
      name: 'v1',
      served: true,
      storage: true,
      schema: { openAPIV3Schema: { type: 'object', properties } },
    }
    const spec = { group: GROUP, scope: 'Cluster', names: { kind: 'Probe', plural: 'probes' }, versions: [version] }
    const causes = await causesOf(client, build(Crd, { metadata: { name: `probes.${GROUP}` }, spec }))
    const about = (name: string) => causes.filter(({ field }) => field?.includes(`.properties[${name}].default`))
    const faults = about('objects')
    if (faults.length > 0 || about('proof').length > 0) return faults.map(describe)
    const [first] = causes
    const where = first?.field?.replace(/^.*?\[objects\]\.items/, '')
    throw new Unjudged(first ? `the API server refuses the schema at ${where}` : 'the API server did not check them')
  }
}

export class Unjudged extends Error {}

async function causesOf(client: Client, probe: Crd): Promise<StatusCause[]> {
  try {
    // Not strict: a keyword that this server does not know is one that it would not enforce.
    const path = `/apis/${Crd.apiVersion}/${Crd.plural}`
    await client.request({ method: 'POST', path, body: probe, query: { dryRun: 'All', fieldValidation: 'Ignore' } })
    return []
  } catch (error) {
    if (!isApiError(error, 400, 413, 422)) throw error
    // Its message quotes the objects.
    if (error.code !== 422) throw new Unjudged(`the API server answered ${error.code}`)
    return error.details?.causes ?? []
  }
}
