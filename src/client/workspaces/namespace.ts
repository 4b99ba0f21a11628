import { personalTenantName } from '../../../hooks/tier/personal-name.ts'
import { Namespace } from '../../sdk/kinds.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { whoAmI } from '../identity.ts'

/** The first namespace of the user's own tenant. Throws, saying what to do, when they have none. */
export async function ownNamespace(client: Client): Promise<string> {
  const { username } = await whoAmI(client)
  const name = personalTenantName(username)
  if (await client.find(Namespace, { name }).catch(ignoring(403))) return name
  throw new Error(
    `${username} has no tenant of their own (${name}) in this cluster.\n` +
      "Create it with `leasehold join`, ask an administrator to, or name a team's namespace with -n.",
  )
}
