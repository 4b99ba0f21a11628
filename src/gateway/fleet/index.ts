import type { FastifyRequest } from 'fastify'
import { personalTenantName } from '../../../hooks/tier/index.ts'
import { isApiError } from '../../client/errors.ts'
import { joinableTiers } from '../../client/tenants/join.ts'
import { Refusal } from '../../server/refusal.ts'
import { localPath } from '../hosts.ts'
import { isNavigation } from '../same-origin.ts'
import type { Visitor } from '../sessions.ts'
import type { OpenSite } from '../site.ts'
import { Atlas } from './atlas.ts'
import { type Choice, CLUSTERS_PATH, choicePage, JOIN_PATH } from './choice-page.ts'
import { createOwn, regionsIn } from './newcomer.ts'

type Joining = Pick<Choice, 'arriving' | 'tiers' | 'refusal'>

/** The site of a fleet's hub. It carries no traffic: it sends people on to their member's own gateway. */
export const openHub: OpenSite = (context) => {
  const atlas = new Atlas(context)

  async function join(visitor: Visitor, tier: string): Promise<Joining> {
    const regions = regionsIn(visitor.identity.groups ?? [], context.flags.regionPrefix ?? 'region:')
    try {
      // A region that has no member is asked for all the same: waiting can be mended, and data in the wrong place cannot.
      await createOwn(visitor, tier, regions.find((region) => atlas.servesRegion(region)) ?? regions[0])
      return { arriving: true, tiers: [] }
    } catch (error) {
      if (!isApiError(error, 403, 422)) throw error
      return { arriving: false, tiers: [], refusal: (error as Error).message }
    }
  }

  async function joinOnTheWay(request: FastifyRequest): Promise<Joining> {
    const tiers = isNavigation(request) ? await joinableTiers(request.visitor.client) : []
    return tiers.length === 1 ? join(request.visitor, tiers[0] as string) : { arriving: false, tiers }
  }

  async function choiceFor(request: FastifyRequest, next: string, tier?: string): Promise<Choice> {
    if (!atlas.ready) throw new Refusal(503, 'The fleet is still being read. Try again in a moment.')
    const { visitor } = request
    const own = personalTenantName(visitor.identity.username)
    const tenants = atlas.tenantsOf(visitor.identity)
    const found = { tenants, destinations: atlas.destinationsOf(tenants), next }
    if (tier !== undefined) return { ...found, ...(await join(visitor, tier)) }
    if (!atlas.has(own)) return { ...found, ...(await joinOnTheWay(request)) }
    return {
      ...found,
      arriving: tenants.some(({ name, arrivingUntil }) => name === own && context.now() < arrivingUntil),
      tiers: [],
    }
  }

  return {
    links: [[CLUSTERS_PATH, 'Clusters']],
    addPages(app) {
      app.get(CLUSTERS_PATH, async (request, reply) => choicePage(reply, await choiceFor(request, '/')))
      app.post<{ Body?: { tier?: unknown; next?: unknown } }>(JOIN_PATH, async (request, reply) => {
        const { tier, next } = request.body ?? {}
        if (typeof tier !== 'string') throw new Refusal(400, 'Choose a Tier.')
        return choicePage(reply, await choiceFor(request, localPath(next), tier))
      })
      app.get('/*', async (request, reply) => {
        const choice = await choiceFor(request, request.url)
        const [only, another] = choice.destinations
        const plain = only?.origin && only.healthy && !another && !choice.arriving
        return plain ? reply.redirect(only.origin + request.url, 303) : choicePage(reply, choice)
      })
    },
    isReady: () => atlas.ready,
    close: () => atlas.close(),
  }
}
