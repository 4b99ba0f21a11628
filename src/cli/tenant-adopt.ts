import { Client } from '../client/client.ts'
import { type Adoption, adopt, type Preview, planAdoption, previewAdoption } from '../client/tenants/adopt.ts'
import { editBelongsTo } from '../client/tenants/adoption-plan.ts'
import { groupBy } from '../client/tenants/collections.ts'
import type { Impact } from '../client/tenants/impact.ts'
import type { Link } from '../client/tenants/links.ts'
import { toYaml } from '../files/write.ts'
import { describe, listSome } from '../sdk/objects.ts'
import { connect } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { formatTable } from './table.ts'
import { type ChangeOptions, counted, failOn, say, section } from './tenant-output.ts'

interface AdoptOptions extends ChangeOptions {
  all?: boolean
  audit?: boolean
  from?: string
  force?: boolean
}

const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** An interrupt ends the preview in good order, so that its scratch namespaces are deleted. */
async function preview({ connection, options }: Client, adoption: Adoption, timeout: number): Promise<Preview> {
  const controller = new AbortController()
  const interrupt = () => controller.abort(new Error('interrupted: nothing was changed'))
  const timer = setTimeout(() => controller.abort(new Error('the preview timed out: nothing was changed')), timeout)
  for (const signal of INTERRUPTS) process.once(signal, interrupt)
  try {
    return await previewAdoption(new Client(connection, { ...options, dryRun: false }), adoption, controller.signal)
  } finally {
    clearTimeout(timer)
    for (const signal of INTERRUPTS) process.off(signal, interrupt)
  }
}

function showImpact({ namespace, audited, pods, breakages, notes, use }: Impact): void {
  say(`Namespace ${namespace}, with ${counted(pods, 'pod')}, under enforcement: ${audited ? 'Audit' : 'Enforce'}`)
  const rows = use.map(({ resource, used, slice, over }) => [resource, used, slice, over ? 'over' : ''])
  section('Use against its slice:', rows.length > 0 ? [formatTable([['RESOURCE', 'USED', 'SLICE'], ...rows])] : [])
  section(audited ? 'To fix before it is enforced:' : 'Would break:', breakages)
  if (breakages.length === 0) say('Every pod keeps the rules, and the use fits the slice.')
  section('Note:', notes)
  say('')
}

function linkLines(links: readonly Link[]): string[] {
  return [...groupBy(links, ({ parent }) => describe(parent))].map(([parent, own]) => {
    const kinds = [...groupBy(own, ({ object }) => object.kind)].map(([kind, some]) =>
      some[0]?.object.metadata.namespace
        ? `${kind} (${some.length})`
        : `${kind} ${listSome(
            some.map(({ object }) => object.metadata.name),
            10,
          )}`,
    )
    return `${parent}: ${kinds.join('; ')}`
  })
}

function show({ tenants }: Adoption, links: Link[], { impacts, squeezed }: Preview): void {
  impacts.forEach(showImpact)
  section("Would break in the tenant's other namespaces:", squeezed)
  for (const plan of tenants.filter(({ entries }) => entries)) {
    const where = editBelongsTo(plan) ? `, in ${editBelongsTo(plan)}` : ''
    section(`To set on ${describe(plan.tenant)}${where}:`, [toYaml({ spec: { namespaces: plan.entries } }).trimEnd()])
  }
  section('To link:', linkLines(links))
  section(
    'Note:',
    tenants.flatMap(({ notes }) => notes),
  )
}

function objections({ tenants }: Adoption, { impacts, squeezed }: Preview, force = false): string[] {
  const inGit = tenants.filter(editBelongsTo).map(({ tenant }) => {
    return `Git owns ${describe(tenant)}: make the edit above there, and run this again once it is applied.`
  })
  if (force) return inGit
  const outages = impacts
    .filter(({ audited, breakages }) => !audited && breakages.length > 0)
    .map(
      ({ namespace }) =>
        `Enforcing would break work in ${namespace}. Name it and add --audit, or set \`enforcement: Audit\` on its entry ` +
        'in the Tenant: that grants access and warns, but holds back the rules, isolation, quota and limits.',
    )
  const remedy =
    squeezed.length > 0
      ? ["The other namespaces need their slices: raise the Tenant's quota, or set one on each entry."]
      : []
  return [...inGit, ...outages, ...remedy]
}

function checkArguments(tenant: string | undefined, namespaces: string[], { all, audit, from }: AdoptOptions): void {
  if (Boolean(all) === Boolean(tenant)) throw new Error('name one Tenant, or pass --all')
  if ((audit || from) && namespaces.length === 0) throw new Error('--audit and --from need the namespaces named')
}

export async function adoptCommand(tenant: string | undefined, names: string[], options: AdoptOptions): Promise<void> {
  checkArguments(tenant, names, options)
  const { client } = await connect(options)
  const { audit, from, dryRun, timeout } = options
  const adoption = await planAdoption(client, tenant, { namespaces: [...new Set(names)], audit, from })
  const found = await preview(client, adoption, timeout)
  const links = [...adoption.tenants.flatMap((plan) => plan.links), ...adoption.others]
  const obstacles = adoption.tenants.flatMap((plan) => plan.obstacles)
  show(adoption, links, found)
  if (links.length === 0 && !adoption.tenants.some((plan) => plan.entries)) {
    say('Nothing to link.')
    return failOn(obstacles)
  }
  const refusals = objections(adoption, found, options.force)
  if (refusals.length > 0) failOn([...obstacles, ...refusals, 'Nothing was changed.'])
  if (!dryRun) await confirm('Go ahead?', options)
  const problems = dryRun === 'client' ? [] : await adopt(client, adoption, AbortSignal.timeout(timeout))
  if (problems.length === 0)
    say(dryRun ? 'Nothing was changed (dry run).' : `Linked ${counted(links.length, 'object')}.`)
  failOn([...problems, ...obstacles])
}
