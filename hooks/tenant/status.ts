import { listSome, ready, reconciling, type State } from 'leasehold/sdk'
import type { TierSpec } from '../tier/index.ts'
import type { Division } from './budget.ts'
import type { Findings } from './findings.ts'
import type { Tenant, TenantStatus } from './schema.ts'
import type { Site } from './sites.ts'

const SETTING_UP_SECONDS = 10
const SUMMARISED = { cpu: 'requests.cpu', memory: 'requests.memory', pods: 'pods' }

export interface Report {
  tenant: Tenant
  tier: TierSpec
  sites: readonly Site[]
  division: Division
  findings: Findings
  now: Date
}

function names(sites: readonly Site[]): string[] {
  return sites.map((site) => site.name)
}

function waiting({ findings, sites }: Report): State {
  const absent = sites.some((site) => !site.stored && !site.leaving)
  const hint = absent ? '. An existing namespace is never taken over: see `leasehold adopt`' : ''
  return reconciling('WaitingForChildren', `waiting for ${listSome(findings.awaitedNames)}${hint}`)
}

function budgetWarnings({ short, scarce }: Division, retained: string[]): string[] {
  const holder =
    retained.length > 0 ? `${listSome(retained)}, no longer listed,` : 'a namespace that uses more than its slice'
  return [
    ...(short.length > 0
      ? [`some slices of ${listSome(short)} are short, because ${holder} holds part of the budget`]
      : []),
    ...(scarce.length > 0
      ? [`some namespaces get none of ${listSome(scarce)}: too little of the budget is left to share`]
      : []),
  ]
}

function fields({ tier, sites, division, findings }: Report): TenantStatus {
  const { budget, used } = division
  const summary: Record<string, string> = {}
  for (const [column, resource] of Object.entries(SUMMARISED))
    summary[column] = `${used[resource] ?? 0}/${budget[resource]}`
  const status: TenantStatus = {
    namespaces: names(sites.filter((site) => site.listing && site.stored)),
    budget,
    used,
    summary,
  }
  const retained = names(sites.filter((site) => !site.listing))
  const warnings = [...findings.warnings, ...(findings.awaited.length === 0 ? budgetWarnings(division, retained) : [])]
  if (retained.length > 0) status.retained = retained
  if (tier.selfService) status.maxNamespaces = tier.selfService.maxNamespaces
  if (warnings.length > 0) status.warnings = warnings.slice(0, 16)
  return status
}

export function tenantStatus(report: Report): { state: State; status: TenantStatus } {
  const { tenant, sites, findings, now } = report
  if (findings.firstStall) return { state: findings.firstStall, status: fields(report) }
  if (findings.awaited.length === 0) return { state: ready(), status: fields(report) }
  // A new tenant passes three stages in well under a second. One status for them all saves as many writes.
  const age = now.getTime() - Date.parse(tenant.metadata.creationTimestamp ?? '')
  if (tenant.metadata.generation === 1 && age < SETTING_UP_SECONDS * 1000 && !tenant.status?.budget) {
    const message = `waiting for Namespace ${listSome(names(sites))}, then guards, then bindings`
    return { state: reconciling('WaitingForChildren', message), status: {} }
  }
  return { state: waiting(report), status: fields(report) }
}
