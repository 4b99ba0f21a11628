import formbody from '@fastify/formbody'
import { type FastifyInstance, fastify } from 'fastify'
import { Refusal } from '../server/refusal.ts'
import { addAssets } from './pages/assets.ts'
import { failureOf, failurePage } from './pages/failure.ts'
import { pageHeaders } from './pages/layout.ts'
import type { Provider } from './provider.ts'
import { refuseOtherOrigins } from './same-origin.ts'
import { addSignInRoutes, requireSignIn } from './sign-in.ts'
import type { Context, Site } from './site.ts'

/** A confirmation carries a devfile, encoded as a form. */
const MOST_BODY_BYTES = 2 ** 20

/** The pages of the gateway's own host. It never listens: requests are handed to `routing`. */
export async function buildPortal(context: Context, provider: Provider, site: Site): Promise<FastifyInstance> {
  const { hosts, log } = context
  const app = fastify({ bodyLimit: MOST_BODY_BYTES, exposeHeadRoutes: false, routerOptions: { maxParamLength: 253 } })
  const headers = pageHeaders()
  app.decorate('links', site.links).decorateRequest('visitor')
  app.removeAllContentTypeParsers()
  await app.register(formbody)
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(headers)
    refuseOtherOrigins(request, hosts.home)
  })
  app.setErrorHandler((error, _request, reply) => failurePage(reply, failureOf(error, log)))
  app.setNotFoundHandler((_request, reply) => failurePage(reply, new Refusal(404, 'There is no such page.')))
  addAssets(app)
  addSignInRoutes(app, context, provider, site)
  await app.register(async (signedIn) => {
    signedIn.addHook('onRequest', requireSignIn(context, provider))
    site.addPages(signedIn)
  })
  await app.ready()
  return app
}
