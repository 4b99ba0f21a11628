import type { FastifyRequest } from 'fastify'
import type { Ref } from '../../client/client.ts'
import { DNS_NAME_PATTERN } from '../../sdk/names.ts'
import { notYours } from './rights.ts'

const NAME = new RegExp(DNS_NAME_PATTERN)

export const routeOf = (verb: string) => `/workspaces/:namespace/:name/${verb}`

export function pathTo(
  { namespace, name }: Ref,
  verb: string,
  query: Record<string, string | number | undefined> = {},
) {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value ? [[key, String(value)] as [string, string]] : [],
  )
  return `/workspaces/${namespace}/${name}/${verb}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`
}

export function refIn({ params }: FastifyRequest): Required<Ref> {
  const { namespace, name } = params as Required<Ref>
  if (!NAME.test(namespace) || !NAME.test(name)) throw notYours()
  return { namespace, name }
}
