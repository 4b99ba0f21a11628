import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { hooks } from '../../hooks/index.ts'
import type { Installed } from '../client/operations/inventory.ts'
import { asManifest, belongings, removeGuards } from '../client/operations/remove-guards.ts'
import { uninstall } from '../client/operations/uninstall.ts'
import { planUninstall } from '../client/operations/uninstall-plan.ts'
import { groupBy } from '../client/tenants/collections.ts'
import { asFileError, readDocuments, toYamlStream } from '../files/index.ts'
import { describe, isApplied, type KubeObject, listSome, ObjectSet } from '../sdk/index.ts'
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

/** A run that goes on after an earlier one finds fewer objects, so the earlier file is never replaced. */
async function save(file: string, objects: KubeObject[]): Promise<void> {
  if (existsSync(file)) {
    const saved = new ObjectSet(
      (await readDocuments(file)).map(({ value }) => value as KubeObject).filter((object) => object?.metadata),
    )
    const lacking = objects.map(asManifest).filter((object) => !isApplied(object, saved.match(object)))
    if (lacking.length === 0) return say(`${file} already holds every object.`)
    throw new Error(
      `nothing was changed: ${file} exists, and lacks ${listSome(lacking.map(describe))} as it is now; name a new file`,
    )
  }
  await writeFile(file, toYamlStream(objects.map(asManifest)), { flag: 'wx', mode: 0o600 }).catch((error) =>
    Promise.reject(asFileError(file, error)),
  )
  say(`Saved ${counted(objects.length, 'object')} to ${file}.`)
}

export async function uninstallCommand(options: ChangeOptions & { all?: string }): Promise<void> {
  const { client, connection } = await connect(options)
  const plan = await planUninstall(client, hooks)
  const { programs, controllers, machinery, namespaces, guards, gitOwner } = plan
  const { all } = options
  const extra = all ? await belongings(client, hooks) : undefined
  section(
    'To remove:',
    summary([
      ...objectsOf(programs),
      ...controllers,
      ...objectsOf(machinery, extra ? [...guards, ...extra.bindings] : []),
    ]),
  )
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
  if (all && extra) await save(all, [...extra.objects, ...objectsOf(extra.bindings)])
  const work = { client, hooks, plan, deadline: Date.now() + options.timeout, report: say }
  await uninstall(work)
  if (extra) await removeGuards(work, extra)
  else say('Until it is installed again, no workspace starts or stops, and an edit of members changes no access.')
}
