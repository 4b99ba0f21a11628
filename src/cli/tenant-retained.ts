import { grantsTo, purge } from '../client/tenants/purge.ts'
import { findLeftovers, type Leftover, type LeftoverScope } from '../client/tenants/retained.ts'
import type { Usage } from '../client/tenants/usage.ts'
import { describe } from '../sdk/objects.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { formatTable } from './table.ts'
import { type ChangeOptions, counted, failOn, printData, say, section, showRemovals } from './tenant-output.ts'

const COSTS = ['pods', 'requests.cpu', 'requests.memory', 'requests.storage']

function table(leftovers: readonly Leftover[]): string {
  const costs = (usage: Usage) => COSTS.map((resource) => usage[resource] ?? '-')
  const rows = leftovers.map(({ name, tenant = '-', reason, usage, slice, inUse = '-' }) => {
    return [name, tenant, ...costs(usage), slice ? costs(slice).join('/') : '-', reason, inUse]
  })
  return formatTable([['NAME', 'TENANT', 'PODS', 'CPU', 'MEMORY', 'STORAGE', 'SLICE', 'REASON', 'IN USE'], ...rows])
}

export async function listRetained(options: ClusterOptions & LeftoverScope): Promise<void> {
  const leftovers = await findLeftovers((await connect(options)).client, options)
  if (options.output === 'name') for (const { name } of leftovers) say(name)
  else if (options.output) {
    printData({ items: leftovers.map(({ object, ...rest }) => ({ kind: object.kind, ...rest })) }, options.output)
  } else if (leftovers.length > 0) say(table(leftovers))
  else console.error('Nothing is left behind.')
}

function choose(leftovers: readonly Leftover[], names: string[], namespace: string | undefined): Leftover[] {
  const byName = new Map(leftovers.map((leftover) => [leftover.name, leftover]))
  const wanted = [...new Set(names.map((name) => (namespace && !name.includes('/') ? `${namespace}/${name}` : name)))]
  const faults = wanted.flatMap((name) => {
    const leftover = byName.get(name)
    if (!leftover) return `${name} is not left behind: see \`leasehold retained list\``
    return leftover.inUse ? `${name} is in use: ${leftover.inUse}. Delete that first` : []
  })
  if (faults.length > 0) failOn([...faults, 'Nothing was deleted.'])
  return wanted.map((name) => byName.get(name) as Leftover)
}

export async function purgeRetained(names: string[], options: ChangeOptions & LeftoverScope & { all?: boolean }) {
  if (Boolean(options.all) === names.length > 0) throw new Error('name what to purge, or pass --all')
  const { client } = await connect(options)
  const leftovers = await findLeftovers(client, options)
  const chosen = options.all ? leftovers.filter(({ inUse }) => !inUse) : choose(leftovers, names, options.namespace)
  const skipped = options.all ? leftovers.filter(({ inUse }) => inUse) : []
  section(
    'In use, and so kept:',
    skipped.map(({ name, inUse }) => `${name}: ${inUse}`),
  )
  if (chosen.length === 0) return say('Nothing to purge.')
  const { narrowed, removals, foreign } = await grantsTo(client, chosen)
  section('To delete, with all their data:', [table(chosen)])
  section(
    'To remove their ServiceAccounts from:',
    narrowed.map(({ binding }) => describe(binding)),
  )
  showRemovals(removals)
  section('Outside the tenant, these name their ServiceAccounts, and are left to you:', foreign.map(describe))
  if (options.dryRun === 'client') return say('Nothing was deleted (dry run).')
  if (!options.dryRun) await confirm(`Delete ${counted(chosen.length, 'object')} for good?`, options)
  const results = await purge(client, chosen, options)
  for (const { leftover } of results.filter(({ refusal }) => !refusal)) {
    say(`${describe(leftover.object)} deleted${options.dryRun ? ' (dry run)' : ''}`)
  }
  failOn(results.flatMap(({ leftover, refusal }) => (refusal ? `${leftover.name} is kept: ${refusal}` : [])))
}
