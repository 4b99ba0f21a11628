import { type FamilyTree, familyTree, stateOf } from '../client/operations/family-tree.ts'
import { ownNamespace } from '../client/workspaces/namespace.ts'
import { toYaml } from '../files/write.ts'
import { describe, findCondition, type Hook, keeperOf } from '../sdk/index.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { type HookFlags, loadHooks } from './hook-option.ts'
import { formatAge, formatTable } from './table.ts'
import { printData, say, section } from './tenant-output.ts'

const MOST_ROWS = 60

function hookFor(hooks: Hook[], word: string): Hook {
  const namesOf = ({ name, parent }: Hook) => [
    name,
    parent.kind.toLowerCase(),
    parent.plural,
    ...(parent.definition.shortNames ?? []),
  ]
  const hook = hooks.find((each) => namesOf(each).includes(word.toLowerCase().split('.')[0] as string))
  if (hook) return hook
  throw new Error(`"${word}" is not a parent; the kinds are ${hooks.map(({ parent }) => parent.kind).join(', ')}`)
}

function headline({ metadata, status }: FamilyTree['parent']): string {
  const ready = findCondition(status, 'Ready')
  if (!ready) return 'never synced; `leasehold doctor` shows why'
  const state =
    ['Stalled', 'Reconciling'].find((type) => findCondition(status, type)) ??
    (ready.status === 'True' ? 'Ready' : 'Not ready')
  const reason = ready.reason === state ? '' : ` (${ready.reason})`
  const stale =
    ready.observedGeneration === metadata.generation
      ? ''
      : '\nThat is from before its last edit, which has not been synced.'
  return `${state}${reason} for ${formatAge(ready.lastTransitionTime)}${ready.message && `: ${ready.message}`}${stale}`
}

function show({ parent, children, hidden, blocking }: FamilyTree): void {
  say(`${describe(parent)}: ${headline(parent)}`)
  if (blocking) {
    const {
      involvedObject: { kind = '', name = '', namespace },
      reason,
      message,
      count = 1,
    } = blocking
    section('\nBlocked by:', [
      `${reason} on ${describe({ kind, metadata: { name, namespace } })}${count > 1 ? `, ${count} times` : ''}`,
      message ?? '',
    ])
  }
  const { conditions: _, observedGeneration: __, ...fields } = (parent.status ?? {}) as Record<string, unknown>
  if (Object.keys(fields).length > 0) section('\nStatus:', [toYaml(fields).trimEnd()])
  const rows = children
    .slice(0, MOST_ROWS)
    .map((child) => [
      describe(child),
      stateOf(child),
      keeperOf(child) ? 'yes' : 'no',
      formatAge(child.metadata.creationTimestamp),
    ])
  section('\nChildren:', [
    rows.length > 0 ? formatTable([['OBJECT', 'STATE', 'KEPT', 'AGE'], ...rows]) : 'none',
    ...(children.length > MOST_ROWS ? [`and ${children.length - MOST_ROWS} more, which -o yaml shows`] : []),
    ...(hidden.length > 0 ? [`You may not list these: ${hidden.join(', ')}`] : []),
  ])
}

export async function describeCommand(word: string, given: string | undefined, options: ClusterOptions & HookFlags) {
  const [kind = '', name = given] = word.split('/')
  const hook = hookFor(await loadHooks(options), kind)
  if (!name) throw new Error(`which ${hook.parent.kind}? Give its name after the kind`)
  const { client, connection } = await connect(options)
  const namespace = hook.parent.namespaced
    ? (options.namespace ?? connection.namespace ?? (await ownNamespace(client)))
    : undefined
  const tree = await familyTree(client, hook, { name, namespace })
  if (options.output) printData(tree, options.output)
  else show(tree)
}
