import packageJson from '../../package.json' with { type: 'json' }
import { Condition, type Hook, isRecord, parentSchema, requestSchema } from '../sdk/index.ts'
import { exampleParent, exampleToRender } from './home.ts'

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` })
const object = (properties: object, required: string[] = []) => ({ type: 'object', properties, required })
const list = (items: object) => ({ type: 'array', items })
const json = (schema: object, example?: object) => ({ 'application/json': { schema, example } })
const [text, integer] = [{ type: 'string' }, { type: 'integer' }]

/** Our schemas as a caller sees them: a field with a default may be left out, and `nullable` is spelled as in 3.1. */
function forCallers(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(forCallers)
  if (!isRecord(schema)) return schema
  const copy = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, forCallers(value)]))
  if (typeof copy.expected === 'string') delete copy.expected
  if (copy.nullable === true) {
    delete copy.nullable
    copy.type = [copy.type, 'null']
  }
  const properties = copy.properties as Record<string, { default?: unknown }> | undefined
  if (Array.isArray(copy.required))
    copy.required = copy.required.filter((key) => properties?.[key]?.default === undefined)
  return copy
}

function schemasOf({ parent, statusSchema }: Hook) {
  const { kind, definition } = parent
  const [identity, request] = [parentSchema(parent), requestSchema(parent)]
  const status = object({ ...statusSchema?.properties, conditions: list(Condition), observedGeneration: integer })
  const fields = { ...identity.properties, spec: definition.spec, status: ref(`${kind}Status`) }
  const answer = {
    status: ref(`${kind}Status`),
    children: list(ref('Object')),
    resyncAfterSeconds: { type: 'number' },
    finalized: { type: 'boolean' },
  }
  return Object.entries({
    [kind]: { ...identity, description: definition.description, properties: fields },
    [`${kind}Status`]: status,
    [`${kind}Request`]: { ...request, properties: { ...request.properties, parent: ref(kind) } },
    [`${kind}Response`]: object(answer, ['status', 'children']),
  })
}

const REFUSALS = {
  400: 'The body is malformed.',
  401: 'A bearer token is needed, and is missing or wrong.',
  413: 'The body is too large.',
  415: 'The Content-Type is missing or wrong.',
  429: 'The server is busy. Retry-After says how long to wait.',
}

function pathsOf(hook: Hook) {
  const { kind } = hook.parent
  const post = (phase: string, summary: string, content: object, answer: object, moreRefusals = {}) => {
    const refusals = Object.entries({ ...REFUSALS, ...moreRefusals }).map(([code, description]) => [
      code,
      { description, content: json(ref('Refusal')) },
    ])
    const responses = { 200: { description: 'The answer.', content: answer }, ...Object.fromEntries(refusals) }
    const operation = { operationId: phase + kind, summary, tags: [kind], requestBody: { required: true, content } }
    return [`/${hook.name}/${phase}`, { post: { ...operation, responses } }]
  }
  const example = exampleParent(hook)
  const [request, response] = [json(ref(`${kind}Request`), { parent: example }), json(ref(`${kind}Response`))]
  return [
    post('sync', `The desired children and status of a ${kind}`, request, response),
    post('finalize', `What must stay while a ${kind} is being deleted`, request, response),
    post('customize', `The related objects that a ${kind} needs`, request, json(ref('CustomizeResponse'))),
    post(
      'render',
      `All the children of a ${kind}, once settled`,
      { ...json(ref(kind), exampleToRender(hook)), 'application/yaml': { schema: ref(kind) } },
      { ...json(ref('List')), 'application/yaml': { schema: ref('Object') } },
      { 422: `The ${kind} would be stalled.` },
    ),
  ]
}

const SHARED_SCHEMAS = {
  Object: object({ apiVersion: text, kind: text, metadata: { type: 'object' } }, ['apiVersion', 'kind', 'metadata']),
  List: object({ apiVersion: { const: 'v1' }, kind: { const: 'List' }, items: list(ref('Object')) }, ['items']),
  CustomizeResponse: object({
    relatedResources: list(
      object({ apiVersion: text, resource: text, names: list(text), namespace: text, labelSelector: object({}) }),
    ),
  }),
  Refusal: object({ statusCode: integer, error: text, message: text, reason: text, line: integer, column: integer }, [
    'statusCode',
    'error',
    'message',
  ]),
}

const PLAIN_ROUTES = {
  '/': 'Curl lines to try',
  '/healthz': 'Whether the process is alive',
  '/readyz': 'Whether it takes calls',
  '/metrics': 'Prometheus metrics',
}

export function openApiDocument(hooks: readonly Hook[]): object {
  const plain = Object.entries(PLAIN_ROUTES).map(([path, summary]) => [
    path,
    {
      get: { summary, responses: { 200: { description: 'Plain text.', content: { 'text/plain': { schema: text } } } } },
    },
  ])
  return {
    openapi: '3.1.0',
    info: { title: 'Leasehold hooks', version: packageJson.version, description: packageJson.description },
    security: [{}, { bearer: [] }, { clientCertificate: [] }],
    paths: Object.fromEntries([...hooks.flatMap(pathsOf), ...plain]),
    components: {
      schemas: forCallers({ ...Object.fromEntries(hooks.flatMap(schemasOf)), ...SHARED_SCHEMAS }),
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' }, clientCertificate: { type: 'mutualTLS' } },
    },
  }
}
