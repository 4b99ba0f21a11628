import type { Hook } from '../../../sdk/index.ts'
import type { Client } from '../../client.ts'
import { isApiError } from '../../errors.ts'
import { type Finding, warning } from './finding.ts'
import { controllers, crds, policies, roles } from './installed.ts'
import { etcdSize, objectCounts } from './limits.ts'
import { parents } from './parents.ts'
import { deployments, kubernetes, leases, metacontroller, rates, strategy } from './programs.ts'
import { rights } from './rights.ts'
import { type Survey, survey } from './survey.ts'
import { tls } from './tls.ts'

/** Causes come before their effects. */
const CHECKS: [string, (survey: Survey) => Finding[] | Promise<Finding[]>][] = [
  ['kubernetes', kubernetes],
  ['metacontroller', metacontroller],
  ['metacontroller', leases],
  ['strategy', strategy],
  ['rates', rates],
  ['deployments', deployments],
  ['crds', crds],
  ['controllers', controllers],
  ['rights', rights],
  ['rights', roles],
  ['policies', policies],
  ['tls', tls],
  ['parents', parents],
  ['limits', objectCounts],
  ['limits', etcdSize],
]

/** Reads the cluster and changes nothing. */
export async function diagnose(client: Client, hooks: readonly Hook[], patienceMs: number) {
  const facts = await survey(client, hooks, patienceMs)
  const results = CHECKS.map(async ([check, run]) => {
    try {
      return (await run(facts)).map((finding) => ({ check, ...finding }))
    } catch (error) {
      if (!isApiError(error)) throw error
      return { check, ...warning(`not checked: ${error.message}`, 'run this as an administrator of the cluster') }
    }
  })
  return (await Promise.all(results)).flat()
}
