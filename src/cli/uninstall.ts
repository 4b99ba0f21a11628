import { writeFile } from 'node:fs/promises'
import { hooks } from '../../hooks/index.ts'
import type { Installed } from '../client/operations/inventory.ts'
import { ourObjects, removeGuards, uninstall } from '../client/operations/uninstall.ts'
import { planUninstall } from '../client/operations/uninstall-plan.ts'
import { groupBy } from '../client/tenants/collections.ts'
import { asFileError, toYamlStream } from '../files/index.ts'
import { type KubeObject, listSome } from '../sdk/index.ts'
import { connect } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { type ChangeOptions, counted, say, section } from './tenant-output.ts'

function summary(objects: KubeObject[]): string[] {
  const names = (group: KubeObject[]) =>
    listSome(
      group.map(({ metadata }) => metadata.name),
      4,
    )
  return [...groupBy(objects, ({ kind }) => kind)].map(([kind, group]) => `${kind}: ${names(group)}`)
}

const objectsOf = (...lists: Installed[][]) => lists.flat().map(({ object }) => object)

export async function uninstallCommand(options: ChangeOptions & { all?: string }): Promise<void> {
  const { client, connection } = await connect(options)
  const plan = await planUninstall(client, hooks)
  const { programs, controllers, machinery, namespaces, guards, gitOwner } = plan
  const { all } = options
  section('To remove:', summary([...objectsOf(programs), ...controllers, ...objectsOf(machinery, all ? guards : [])]))
  section('To remove, unless they hold Secrets, claims or accounts of yours:', summary(objectsOf(namespaces)))
  section('To keep:', [
    'every namespace of a tenant, with its guards, workloads and claims',
    ...(all
      ? []
      : ["every parent, running workspace and member's access, and what guards them:", ...summary(objectsOf(guards))]),
  ])
  if (all) say('Running workspaces and virtual clusters will stop, and members will lose access.')
  if (gitOwner)
    say(`Warning: ${gitOwner} manages this install and will put it back. Suspend that first, and do not let it prune.`)
  if (options.dryRun) return
  await confirm(`Uninstall Leasehold from ${connection.context}?`, options)
  if (all) {
    const objects = await ourObjects(client, hooks)
    // A second run finds fewer objects, and must not replace the first one's file.
    await writeFile(all, toYamlStream(objects), { flag: 'wx', mode: 0o600 }).catch((error) =>
      Promise.reject(asFileError(all, error)),
    )
    say(`Saved ${counted(objects.length, 'object')} to ${all}.`)
  }
  const work = { client, hooks, plan, deadline: Date.now() + options.timeout, report: say }
  await uninstall(work)
  if (all) await removeGuards(work)
  else say('Until it is installed again, no workspace starts or stops, and an edit of members changes no access.')
}
