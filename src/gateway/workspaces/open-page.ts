import { PassThrough } from 'node:stream'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import { hasAnswered, type Workspace } from '../../../hooks/workspace/index.ts'
import { askToRun, WorkspaceTrouble, waitUntil } from '../../client/workspaces/progress.ts'
import { Refusal } from '../../server/refusal.ts'
import { labelOf, localPath } from '../hosts.ts'
import { failureOf } from '../pages/failure.ts'
import { fieldsIn } from '../pages/forms.ts'
import { html } from '../pages/html.ts'
import { page } from '../pages/layout.ts'
import { isUnprompted } from '../same-origin.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { RECHECK_MS } from '../timing.ts'
import { pathTo, refIn, routeOf } from './paths.ts'
import { behind, findDoor, workspaceToOpen } from './rights.ts'

/** A failed workspace whose main container still runs can be worked in. */
function isUsable(workspace: Workspace): boolean {
  return hasAnswered(workspace) && (workspace.status?.phase === 'Running' || workspace.status?.inUse === true)
}

function placeAskedFor({ query }: FastifyRequest): { port?: number; path?: string } {
  const { port, path } = fieldsIn(query)
  if (port !== undefined && !/^[1-9]\d{0,4}$/.test(port)) throw new Refusal(400, 'port: expected a number')
  return { port: port ? Number(port) : undefined, path: path && localPath(path) }
}

/** Server-sent events. The stream ends soon, and the browser's next one has the visitor's rights checked again. */
function progressOf({ client }: Visitor, workspace: Workspace, { log }: Context): PassThrough {
  const events = new PassThrough()
  const send = (event: object) => events.writable && events.write(`data: ${JSON.stringify(event)}\n\n`)
  const ended = new AbortController()
  const timer = setTimeout(() => ended.abort(), RECHECK_MS)
  events.on('close', () => ended.abort()).write('retry: 500\n\n')
  const report = (error: unknown) => {
    if (!(error instanceof WorkspaceTrouble)) {
      const { statusCode, message } = failureOf(error, log)
      return statusCode !== 503 && send({ trouble: message })
    }
    const output = error.problems.map((problem) => problem.output).filter(Boolean)
    return error.reason !== 'TimedOut' && send({ trouble: [error.message, ...output].join('\n\n') })
  }
  void waitUntil(client, workspace, 'Running', { signal: ended.signal, onStep: (step) => send({ step }) })
    .then(() => send({ ready: true }), report)
    .finally(() => {
      clearTimeout(timer)
      events.end()
    })
  return events
}

export function addOpenPage(app: FastifyInstance, context: Context): void {
  const { account, hosts } = context
  const toOpen = (request: FastifyRequest) => workspaceToOpen(request.visitor, refIn(request), account)

  app.get(routeOf('open'), async (request, reply) => {
    const [{ port, path }, workspace] = [placeAskedFor(request), await toOpen(request)]
    const { metadata } = workspace
    if (isUsable(workspace)) {
      const door = await findDoor(request.visitor.client, workspace)
      if (!door) {
        const advice = "Restart it. If that does not help, it has no editor, or its class lacks the gateway's key."
        throw new Refusal(409, `${metadata.name} runs, but not so that the gateway can reach it. ${advice}`)
      }
      const { pathname, search, hash } = new URL(behind(door, port).path, hosts.home)
      return reply.redirect(
        hosts.originOf(labelOf(metadata, port)) + (path || localPath(pathname + search + hash)),
        303,
      )
    }
    if (isUnprompted(request, hosts.home)) {
      const button = html`<a class="button primary" href="${pathTo(metadata, 'open', { port, path })}">Start and open</a>`
      return page(reply, `${metadata.name} is not running`, html`<p>${button}</p>`)
    }
    // The page asks for the start, so that a prefetch or a link's preview wakes nothing.
    const content = html`<div class="card"><ol id="steps" aria-live="polite"></ol>
      <p id="trouble" class="note bad" role="alert" hidden></p>
      <form method="post" action="${pathTo(metadata, 'start')}" data-wake="${pathTo(metadata, 'wake')}" data-progress="${pathTo(metadata, 'progress')}">
        <div class="actions"><button>Start</button></div></form></div>
      <p class="soft"><span id="promise">It opens here as soon as it is ready.</span> <a href="/">Back to your workspaces</a></p>`
    return page(reply, `Starting ${metadata.name}`, content)
  })

  app.post(routeOf('wake'), async (request, reply) => {
    await askToRun(request.visitor.client, await toOpen(request))
    return reply.code(204).send()
  })

  app.get(routeOf('progress'), async (request, reply) => {
    const events = progressOf(request.visitor, await toOpen(request), context)
    return reply.type('text/event-stream').header('X-Accel-Buffering', 'no').send(events)
  })
}
