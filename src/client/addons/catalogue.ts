import { offers } from '../../../hooks/addon/namespace-rules.ts'
import { Package } from '../../../hooks/addon/package.ts'
import { Ranges } from '../../../hooks/addon/resolve/index.ts'
import { Namespace } from '../../sdk/kinds.ts'
import type { Client } from '../client.ts'

/** The Packages that an Addon in this namespace may install, or without one, all. Versions come newest first. */
export async function readCatalogue(client: Client, namespace?: string): Promise<Package[]> {
  const [packages, home] = await Promise.all([
    client.list(Package),
    namespace === undefined ? undefined : client.get(Namespace, { name: namespace }),
  ])
  const ranges = new Ranges()
  const usable = packages.filter(
    ({ metadata, spec }) => !home || (spec.scope === 'Namespace' && offers(home, metadata.name)),
  )
  for (const { spec } of usable) {
    spec.versions.sort((a, b) => ranges.version(b.version)?.compare(ranges.version(a.version) ?? b.version) ?? 0)
  }
  return usable
}
