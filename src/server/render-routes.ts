import { FileError, formatObjects, parseDocuments, type SourceDocument } from '../files/index.ts'
import { renderDocuments, StalledDocument } from '../files/render-documents.ts'
import type { Hook, KubeObject } from '../sdk/index.ts'
import { JSON_TYPE, measured, type RouteContext } from './hook-routes.ts'
import { MIB, MOST_RENDER_DOCUMENTS, RENDER_BODY_MIB } from './limits.ts'
import { type App, Refusal } from './refusal.ts'

const TYPES = ['application/json', 'application/yaml', 'application/x-yaml', 'text/yaml', 'text/x-yaml']

function refuse(error: FileError): Refusal {
  const { position, detail } = error
  const message = position ? `line ${position.line}: ${detail}` : detail
  if (error instanceof StalledDocument)
    return new Refusal(422, message, { fields: { reason: error.reason, ...position } })
  return new Refusal(400, message, { fields: position })
}

function read(bytes: Buffer | undefined, isJson: boolean): SourceDocument[] {
  try {
    return parseDocuments(bytes ?? '', isJson ? 'body.json' : 'body.yaml')
  } catch (error) {
    throw error instanceof FileError ? refuse(error) : error
  }
}

function childrenOf(hook: Hook, documents: SourceDocument[], now: Date): KubeObject[] | Refusal {
  if (documents.length > MOST_RENDER_DOCUMENTS) {
    return new Refusal(413, `the body has more than ${MOST_RENDER_DOCUMENTS} documents; use leasehold render`)
  }
  const { parents, errors } = renderDocuments([hook], documents, now)
  if (errors[0]) return refuse(errors[0])
  if (parents.length > 0) return parents.flatMap((parent) => parent.children)
  return new Refusal(400, `the body holds no ${hook.parent.kind} of apiVersion ${hook.parent.apiVersion}`)
}

/** The routes for people: a bare parent in, its settled children out. */
export function addRenderRoutes(app: App, { hooks, metrics, now }: RouteContext): void {
  app.addContentTypeParser(TYPES, { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes))
  for (const hook of hooks) {
    app.post(`/${hook.name}/render`, { bodyLimit: RENDER_BODY_MIB * MIB }, ({ body, headers }, reply) => {
      const documents = read(body as Buffer | undefined, /json/i.test(headers['content-type'] ?? ''))
      const { children } = measured(metrics, hook.name, 'render', () => {
        const children = childrenOf(hook, documents, now())
        return { children, outcome: children instanceof Refusal ? 'refused' : 'ok' }
      })
      if (children instanceof Refusal) throw children
      const format = /yaml/i.test(headers.accept ?? '') ? 'yaml' : 'json'
      reply.type(format === 'yaml' ? 'application/yaml' : JSON_TYPE).send(formatObjects(children, format))
    })
  }
}
