import coerce from 'semver/functions/coerce.js'
import lt from 'semver/functions/lt.js'
import { describe } from '../../../sdk/index.ts'
import { Lease, SYSTEM_NAMESPACE } from '../kinds.ts'
import { type Finding, fault, ok, orOk, REAPPLY, warning } from './finding.ts'
import type { Metacontroller, Survey } from './survey.ts'

const KUBERNETES = { least: '1.30.0', tested: '1.34.0' }
const METACONTROLLER = { least: '4.16.0', tested: '4.17.2' }
/** Each flag's default in Metacontroller, and the least that keeps up with a few hundred parents. */
const RATES = { 'client-go-qps': [5, 50], 'client-go-burst': [10, 100], workers: [5, 10] } as const

/** Far more than a lease lasts, to allow for this machine's clock. */
const LAPSED_MS = 120_000

function judgeVersion(program: string, text: string, { least, tested }: typeof KUBERNETES): Finding {
  const version = /\d+\.\d+/.test(text) && coerce(text)
  if (!version) return warning(`${program} has no version in its image's tag`, `pin it to ${tested} or later`)
  if (lt(version, least)) return fault(`${program} is ${version}; Leasehold needs ${least}`, `upgrade it to ${tested}`)
  if (!lt(version, tested)) return ok(`${program} is ${version}`)
  return warning(`${program} is ${version}; Leasehold is tested on ${tested}`, `upgrade it to ${tested}`)
}

export async function kubernetes({ client }: Survey): Promise<Finding[]> {
  const { gitVersion } = await client.request<{ gitVersion: string }>({ path: '/version' })
  return [judgeVersion('Kubernetes', gitVersion, KUBERNETES)]
}

function inspect({ kind, metadata: { name, namespace } }: Metacontroller['workload']): string {
  return `see why with: kubectl describe -n ${namespace} ${kind.toLowerCase()}/${name}`
}

export function metacontroller({ metacontrollers, accounts }: Survey): Finding[] {
  if (metacontrollers.length === 0) {
    const whose = accounts.map(({ namespace, name }) => `${namespace}/${name}`).join(' or ') || 'an account of ours'
    const fix =
      "install the bundled overlay, or name your Metacontroller's account in the ClusterRoleBinding leasehold-controller"
    return [fault(`no Metacontroller runs as ${whose}`, fix)]
  }
  return metacontrollers.flatMap(({ workload, container, readyPods }) => [
    judgeVersion(
      `Metacontroller in ${describe(workload)}`,
      /:([^:/@]+)(@|$)/.exec(container.image ?? '')?.[1] ?? '',
      METACONTROLLER,
    ),
    ...(readyPods > 0
      ? []
      : [fault(`${describe(workload)} has no ready pod, so nothing is synced`, inspect(workload))]),
  ])
}

/** A ready pod does nothing without its lease. */
export async function leases({ client, metacontrollers, now }: Survey): Promise<Finding[]> {
  const elected = metacontrollers.filter(({ flags, readyPods }) => readyPods > 0 && flags['leader-election'] === 'true')
  const findings = elected.map(async ({ workload, flags }) => {
    const name = flags['leader-election-id'] ?? 'metacontroller'
    const namespace = flags['leader-election-namespace'] ?? workload.metadata.namespace
    const renewed = (await client.find(Lease, { name, namespace }))?.spec?.renewTime ?? ''
    if (now.getTime() - Date.parse(renewed) < LAPSED_MS) return ok(`${describe(workload)} holds its lease`)
    const fix = `its log says why; if it lacks the right, ${REAPPLY}`
    return fault(`${describe(workload)} does not hold the lease ${name}, so nothing is synced`, fix)
  })
  return Promise.all(findings)
}

export function strategy({ metacontrollers }: Survey): Finding[] {
  return metacontrollers.map(({ workload, flags }) =>
    flags['apply-strategy'] === 'server-side-apply'
      ? ok(`${describe(workload)} uses server-side apply`)
      : warning(
          `${describe(workload)} uses dynamic-apply, which stores each child twice, and under which a re-created parent does not find its data by itself`,
          'give it --apply-strategy=server-side-apply, or run `leasehold adopt` after re-creating a parent',
        ),
  )
}

export function rates({ metacontrollers }: Survey): Finding[] {
  return metacontrollers.map(({ workload, flags }) => {
    const all = Object.entries(RATES).map(([name, [standard, least]]) => ({
      name,
      least,
      is: Number(flags[name] ?? standard),
    }))
    // A negative rate is no limit.
    const low = all.filter(({ is, least }) => is >= 0 && is < least)
    const written = (list: typeof all, field: 'is' | 'least') =>
      list.map((flag) => `--${flag.name}=${flag[field]}`).join(' ')
    if (low.length === 0) return ok(`${describe(workload)} has ${written(all, 'is')}`)
    return warning(
      `${describe(workload)} has ${written(low, 'is')}, so changes queue up`,
      `give it at least ${written(low, 'least')}`,
    )
  })
}

export function deployments({ deployments: all }: Survey): Finding[] {
  if (!all.some(({ metadata }) => metadata.name === 'leasehold')) {
    return [fault(`there is no Deployment ${SYSTEM_NAMESPACE}/leasehold, which serves the hooks`, REAPPLY)]
  }
  const short = all.flatMap((deployment) => {
    const [ready, wanted] = [deployment.status?.readyReplicas ?? 0, deployment.spec?.replicas ?? 1]
    if (ready >= wanted && ready > 0) return []
    const fix = wanted === 0 ? 'scale it up' : inspect(deployment)
    return (ready === 0 ? fault : warning)(`${describe(deployment)} has ${ready} of ${wanted} pods ready`, fix)
  })
  return orOk(short, `every Deployment in ${SYSTEM_NAMESPACE} is ready`)
}
