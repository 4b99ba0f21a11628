import { type Offboarding, offboard, planOffboarding } from '../client/tenants/offboard.ts'
import { remainingMembers } from '../client/tenants/revocation.ts'
import { describe, listSome } from '../sdk/objects.ts'
import { connect } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { type ChangeOptions, counted, failOn, say, section, showRemovals } from './tenant-output.ts'

function leftToDo(plan: Offboarding): string[] {
  const { removals, personal, groups, foreign, teamWorkspaces, sharedInGit, lookalikes } = plan
  const ownerless = removals.filter(
    (removal) =>
      removal.tenant !== personal &&
      removal.members.some(([, { role }]) => role === 'owner') &&
      !remainingMembers(removal).some(({ role }) => role === 'owner'),
  )
  const memberGroups = groups.length > 0 ? `; these groups are members of Tenants: ${listSome(groups, 10)}` : ''
  return [
    `Group membership is the identity provider's: disable the account there${memberGroups}`,
    ...foreign.map((binding) => `${describe(binding)} grants them ${binding.roleRef.name}, and is not Leasehold's`),
    ...teamWorkspaces.map((workspace) => `${describe(workspace)} keeps running: it has no owner, and may be theirs`),
    ...sharedInGit.map((workspace) => `${describe(workspace)} is shared with them in Git: edit spec.sharedWith there`),
    ...lookalikes.map((name) => `The member ${name} is another user to Kubernetes, which tells case apart`),
    ...ownerless.map(({ tenant }) => `${describe(tenant)} is left with no owner`),
    ...(personal
      ? [`${describe(personal)} keeps their files and Secrets: delete it, then see \`leasehold retained\``]
      : []),
    'Secrets that they could read, and ServiceAccount tokens that they made, stay valid',
  ]
}

export async function offboardCommand(user: string, options: ChangeOptions): Promise<void> {
  if (user.trim() === '') throw new Error('the user name is empty')
  const { client } = await connect(options)
  const plan = await planOffboarding(client, user)
  const edits = plan.removals.filter(({ gitOwner }) => !gitOwner).length
  if (plan.removals.length === 0) say(`${user} is a member of no Tenant.`)
  showRemovals(plan.removals)
  section('Workspaces to stop:', plan.workspaces.map(describe))
  section('Workspaces to stop sharing with them:', plan.shared.map(describe))
  section('Left to you:', leftToDo(plan))
  if (edits + plan.workspaces.length + plan.shared.length + plan.revoked.length > 0) {
    if (!options.dryRun) await confirm(`Offboard ${user}?`, options)
    if (options.dryRun !== 'client') failOn(await offboard(client, plan, options.timeout))
    const done = `Removed ${user} from ${counted(edits, 'Tenant')} and stopped ${counted(plan.workspaces.length, 'workspace')}.`
    say(options.dryRun ? 'Nothing was changed (dry run).' : done)
  }
  if (edits === plan.removals.length || options.dryRun) return
  console.error(`${user} keeps access to ${counted(plan.removals.length - edits, 'Tenant')} until Git is edited`)
  process.exitCode = 2
}
