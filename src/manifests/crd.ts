import {
  apiGroup,
  type CelRule,
  Condition,
  type CustomKind,
  DNS_LABEL_PATTERN,
  type Hook,
  isCustomKind,
  KEEPER_NAME,
  type Kind,
  type KubeObject,
  keyedBy,
  type PrinterColumn,
  type TObject,
  Type,
  typeOf,
} from 'leasehold/sdk'
import { type CrdSchema, toCrdSchema } from './crd-schema.ts'

export const CustomResourceDefinition: Kind = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
}

export function crdName(kind: Kind): string {
  return `${kind.plural}.${apiGroup(kind)}`
}

const READY = '.status.conditions[?(@.type=="Ready")]'
const AGE: PrinterColumn = { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' }

const PARENT_NAME: CelRule = {
  rule: `self.metadata.name.size() <= 63 && self.metadata.name.matches('${DNS_LABEL_PATTERN}') && self.metadata.name != '${KEEPER_NAME}'`,
  message: `the name must be at most 63 lower-case letters, digits and inner hyphens, and not ${KEEPER_NAME}`,
}

/** A parent's whole status. Every field is optional, since a stalled parent may have only its conditions. */
export function statusSchema(hook: Hook): TObject {
  return Type.Partial(
    Type.Object({
      ...hook.statusSchema?.properties,
      conditions: Type.Array(Condition, { description: 'Where it stands, as kstatus reads it.', ...keyedBy('type') }),
      observedGeneration: Type.Integer({ description: 'The generation that this status describes.' }),
    }),
    // Without a status, kstatus would take a parent that nobody has looked at for a current one.
    { description: 'Written by the controller.', default: { observedGeneration: -1 } },
  )
}

function objectSchema({ definition }: CustomKind, hook: Hook | undefined): CrdSchema {
  const spec = toCrdSchema(definition.spec, [definition.kind, 'spec'])
  const rules = [...(hook ? [PARENT_NAME] : []), ...(definition.rules ?? [])]
  return {
    type: 'object',
    description: definition.description,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: { description: 'What is wanted.', ...spec, ...(!spec.required && { default: {} }) },
      ...(hook && { status: toCrdSchema(statusSchema(hook), [definition.kind, 'status']) }),
    },
    ...(spec.required ? { required: ['spec'] } : {}),
    ...(rules.length > 0 && { 'x-kubernetes-validations': rules }),
  }
}

function columns({ definition }: CustomKind, hook: Hook | undefined) {
  const conditions: PrinterColumn[] = [
    { name: 'Ready', jsonPath: `${READY}.status` },
    { name: 'Reason', jsonPath: `${READY}.reason` },
    { name: 'Message', jsonPath: `${READY}.message`, wide: true },
  ]
  return [...(definition.columns ?? []), ...(hook ? conditions : []), AGE].map(
    ({ name, jsonPath, type = 'string', wide }) => ({
      name,
      type,
      jsonPath,
      ...(wide && { priority: 1 }),
    }),
  )
}

/** `hook` is the kind's own hook, if it has one. */
export function customResourceDefinition(kind: CustomKind, hook?: Hook): KubeObject & { spec: object } {
  const group = apiGroup(kind)
  const { shortNames } = kind.definition
  return {
    ...typeOf(CustomResourceDefinition),
    metadata: { name: crdName(kind) },
    spec: {
      group,
      names: {
        kind: kind.kind,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        categories: [group.split('.')[0]],
        shortNames,
      },
      scope: kind.namespaced ? 'Namespaced' : 'Cluster',
      versions: [
        {
          name: kind.apiVersion.slice(group.length + 1),
          served: true,
          storage: true,
          subresources: hook && { status: {} },
          additionalPrinterColumns: columns(kind, hook),
          schema: { openAPIV3Schema: objectSchema(kind, hook) },
        },
      ],
    },
  }
}

/** The kinds that come with a hook: its parent, and the related kinds that no hook of its own or earlier one brings. */
export function kindsOf(hook: Hook, all: readonly Hook[]): CustomKind[] {
  const relatedTo = ({ behaviour }: Hook) => (behaviour.related ?? []).map((rule) => rule.kind).filter(isCustomKind)
  const brought = [...all.map(({ parent }) => parent), ...all.slice(0, all.indexOf(hook)).flatMap(relatedTo)]
  return [hook.parent, ...relatedTo(hook).filter((kind) => !brought.some((other) => other.kind === kind.kind))]
}
