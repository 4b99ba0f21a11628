import { apiGroup, type Hook, type Kind } from 'leasehold/sdk'
import { toCrdSchema } from './crd-schema.ts'
import { type InstalledKind, installedKinds, metadataSchema, type Structural } from './json-schema-kinds.ts'

// The newest draft that every editor's YAML support reads in full.
const DRAFT = 'http://json-schema.org/draft-07/schema#'

/** An editor should underline a misspelt field, which kubectl refuses, so an object is closed unless its CRD opens it. */
function toJsonSchema({ properties, additionalProperties, items, nullable, ...rest }: Structural): object {
  const isClosed = rest.type === 'object' && !rest['x-kubernetes-preserve-unknown-fields']
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, toJsonSchema(field)])
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([keyword]) => !keyword.startsWith('x-kubernetes-'))),
    ...(nullable ? { type: [rest.type, 'null'] } : {}),
    ...(rest['x-kubernetes-list-type'] === 'set' && { uniqueItems: true }),
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(items && { items: toJsonSchema(items) }),
    ...(isClosed && { additionalProperties: additionalProperties ? toJsonSchema(additionalProperties) : false }),
  }
}

function schemaOf(installed: InstalledKind): object {
  const { kind, schema } = installed
  const properties = {
    ...schema.properties,
    apiVersion: { type: 'string', enum: [kind.apiVersion] },
    kind: { type: 'string', enum: [kind.kind] },
    metadata: toCrdSchema(metadataSchema(installed), ['metadata']),
    ...(installed.hook && { status: { description: 'Written by the controller.' } }),
  }
  const required = ['apiVersion', 'kind', 'metadata', ...(schema.required ?? [])]
  return { $schema: DRAFT, title: kind.kind, ...toJsonSchema({ ...schema, properties, required }) }
}

/** The layout that kubeconform looks schemas up by. */
export function schemaPath(kind: Kind): string {
  return `${apiGroup(kind)}/${kind.kind.toLowerCase()}_${kind.apiVersion.split('/')[1]}.json`
}

/** A schema for each kind, and `all.json`, which picks among them and lets other people's objects pass. */
export function jsonSchemaFiles(hooks: readonly Hook[]): Map<string, string> {
  const kinds = installedKinds(hooks)
  const allOf = kinds.map(({ kind }) => ({
    if: {
      type: 'object',
      properties: { apiVersion: { const: kind.apiVersion }, kind: { const: kind.kind } },
      required: ['apiVersion', 'kind'],
    },
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
    then: { $ref: schemaPath(kind) },
  }))
  const files: [string, object][] = [
    ['all.json', { $schema: DRAFT, title: 'Leasehold', allOf }],
    ...kinds.map((installed): [string, object] => [schemaPath(installed.kind), schemaOf(installed)]),
  ]
  return new Map(files.map(([path, schema]) => [path, `${JSON.stringify(schema, null, 2)}\n`]))
}
