import type { APIGroupList, APIResourceList } from 'kubernetes-types/meta/v1.js'
import type { Kind } from 'leasehold/sdk'
import type { Client } from '../client/client.ts'
import { ignoring } from '../client/errors.ts'
import type { Manifest } from './manifest.ts'

export function kindsOfCrd({ spec }: Manifest): Kind<Manifest>[] {
  const served = (spec.versions as { name: string; served: boolean }[]).filter((version) => version.served)
  return served.map(({ name }) => ({
    apiVersion: `${spec.group}/${name}`,
    kind: spec.names.kind,
    plural: spec.names.plural,
    namespaced: spec.scope === 'Namespaced',
  }))
}

export const apiOf = ({ apiVersion, kind }: { apiVersion: string; kind: string }) => `${apiVersion}/${kind}`

/** The kinds that the cluster serves, and those that it will once a plan's CRDs are applied. */
export class Discovery {
  readonly #client: Client
  readonly #served = new Map<string, Promise<Kind<Manifest>[]>>()
  readonly coming = new Map<string, Kind<Manifest>>()

  constructor(client: Client) {
    this.#client = client
  }

  async version(): Promise<string> {
    return (await this.#client.request<{ gitVersion: string }>({ path: '/version' })).gitVersion
  }

  #kindsIn(apiVersion: string): Promise<Kind<Manifest>[]> {
    if (!/^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$/.test(apiVersion)) return Promise.resolve([])
    const kinds =
      this.#served.get(apiVersion) ??
      this.#client
        .request<APIResourceList>({ path: `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}` })
        // 503 is an aggregated API whose server is down.
        .catch(ignoring(404, 503))
        .then((list) => (list?.resources ?? []).filter(({ name }) => !name.includes('/')))
        .then((all) => all.map(({ kind, name, namespaced }) => ({ apiVersion, kind, plural: name, namespaced })))
    this.#served.set(apiVersion, kinds)
    return kinds
  }

  /** `api` is group/version/Kind. */
  async served(api: string): Promise<Kind<Manifest> | undefined> {
    const kinds = await this.#kindsIn(api.slice(0, api.lastIndexOf('/')))
    return kinds.find((kind) => apiOf(kind) === api)
  }

  async kindOf(object: Manifest): Promise<Kind<Manifest> | undefined> {
    return this.coming.get(apiOf(object)) ?? this.served(apiOf(object))
  }

  /** As a chart's `.Capabilities.APIVersions` lists them. */
  async capabilities(): Promise<string[]> {
    const { groups } = await this.#client.request<APIGroupList>({ path: '/apis' })
    const versions = ['v1', ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))]
    const kinds = [...(await Promise.all(versions.map((each) => this.#kindsIn(each)))).flat(), ...this.coming.values()]
    return [...new Set(kinds.flatMap((kind) => [kind.apiVersion, apiOf(kind)]))]
  }
}
