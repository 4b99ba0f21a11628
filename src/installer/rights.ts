import { apiGroup, describe, type Kind, listSome } from 'leasehold/sdk'
import pMap from 'p-map'
import { accountUserOf, isClusterWide, type Right, TENANT_ACCOUNT } from '../../hooks/addon/index.ts'
import { canI } from '../client/identity.ts'
import { is, type Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import type { Session } from './session.ts'

const RBAC = 'rbac.authorization.k8s.io'
const USUAL_VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete']
/** To make an object, wait for it, and take it back. */
export const HELM_VERBS = USUAL_VERBS.filter((verb) => verb !== 'update')

/** One verb on one thing. */
export interface Use {
  verb: string
  group?: string
  resource?: string
  name?: string
  namespace?: string
  url?: string
}

export const usesOf = (kind: Kind, verbs: string[], namespace?: string): Use[] =>
  verbs.map((verb) => ({ verb, group: apiGroup(kind), resource: kind.plural, namespace }))

const lists = (list: string[] | undefined, item: string | undefined) =>
  list?.some((entry) => entry === '*' || entry === item) ?? false

/** As RBAC decides it. */
export function allows(right: Right, { verb, group, resource = '', name, url }: Use): boolean {
  if (!lists(right.verbs ?? USUAL_VERBS, verb)) return false
  if (url !== undefined) {
    const matches = (entry: string) => (entry.endsWith('*') ? url.startsWith(entry.slice(0, -1)) : entry === url)
    return right.nonResourceURLs?.some(matches) ?? false
  }
  const covered = lists(right.resources, resource) || right.resources?.includes(resource.replace(/^[^/]*(?=\/)/, '*'))
  const named = !right.resourceNames?.length || (name !== undefined && right.resourceNames.includes(name))
  return lists(right.apiGroups, group) && covered === true && named
}

function expand({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: Right): Use[] {
  const names = resourceNames?.length ? resourceNames : [undefined]
  const things = (apiGroups ?? []).flatMap((group) =>
    (resources ?? []).flatMap((resource) => names.map((name) => ({ group, resource, name }))),
  )
  return (verbs ?? []).flatMap((verb) =>
    [...things, ...(nonResourceURLs ?? []).map((url) => ({ url }))].map((thing) => ({ verb, ...thing })),
  )
}

/** What an object hands out: a role its rules, and a binding any role that is not the chart's own. */
export function grantsOf(object: Manifest, all: readonly Manifest[]): Use[] {
  if (is(object, RBAC, 'Role', 'ClusterRole')) {
    // An aggregated role takes in whatever rules its selectors find.
    const escalate = { verb: 'escalate', group: RBAC, resource: 'clusterroles', name: object.metadata.name }
    return [...(object.rules ?? []).flatMap(expand), ...(object.aggregationRule ? [escalate] : [])]
  }
  if (!is(object, RBAC, 'RoleBinding', 'ClusterRoleBinding')) return []
  const { kind, name } = object.roleRef ?? {}
  const namespace = kind === 'Role' ? object.metadata.namespace : undefined
  const own = all.some(
    (role) => is(role, RBAC, kind) && role.metadata.name === name && role.metadata.namespace === namespace,
  )
  return own ? [] : [{ verb: 'bind', group: RBAC, resource: `${String(kind).toLowerCase()}s`, name }]
}

const nameOf = ({ group, resource, url }: Use) => url ?? (group ? `${resource}.${group}` : resource)

/** As rules that a person can read, or paste into a role. */
export function asRights(uses: readonly Use[]): Right[] {
  const rights = new Map<string, Right & { verbs: string[] }>()
  for (const use of uses) {
    const { verb, group = '', resource = '', name, url } = use
    const key = `${nameOf(use)} ${name ?? ''}`
    const thing = url
      ? { nonResourceURLs: [url] }
      : { apiGroups: [group], resources: [resource], resourceNames: name ? [name] : undefined }
    const right = rights.get(key) ?? { ...thing, verbs: [] }
    if (!right.verbs.includes(verb)) right.verbs.push(verb)
    rights.set(key, right)
  }
  return [...rights.keys()].sort().map((key) => rights.get(key) as Right)
}

/** Refuses a chart that makes or grants what its Package does not declare. */
export function checkDeclared(
  objects: readonly Manifest[],
  kinds: ReadonlyMap<Manifest, Kind>,
  declared: readonly Right[],
): void {
  const excess = objects.flatMap((object) => {
    const made = usesOf(kinds.get(object) as Kind, ['create']).map((use) => ({ ...use, name: object.metadata.name }))
    const undeclared = (use: Use) => !declared.some((right) => allows(right, use))
    return [
      ...made.filter(undeclared).map((use) => `create ${nameOf(use)} (${describe(object)})`),
      ...grantsOf(object, objects)
        .filter(undeclared)
        .map((use) => `${use.verb} ${nameOf(use)}${use.name ? ` ${use.name}` : ''} (granted by ${describe(object)})`),
    ]
  })
  if (excess.length > 0)
    throw new Refusal('RightsExceeded', `the chart asks for more than its Package declares: ${listSome(excess, 5)}`)
}

/** Refuses a plan that its account could not see through, before anything is half done. */
export async function checkHeld({ client, addon }: Session, uses: readonly Use[]): Promise<void> {
  const distinct = [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()]
  const held = await pMap(distinct, (use) => canI(client, use), { concurrency: 8 })
  const lacking = asRights(distinct.filter((_, index) => !held[index]))
  if (lacking.length === 0) return
  const named = lacking.map(
    ({ verbs, resources, apiGroups }) =>
      `${verbs?.join('/')} ${nameOf({ verb: '', group: apiGroups?.[0], resource: resources?.[0] })}`,
  )
  const { namespace } = addon.metadata
  const cure = isClusterWide(addon)
    ? ''
    : `. It has a developer's rights. An owner can bind it a role with just these, or lend it their own. Every developer can use what it is lent until the binding is deleted, so this makes them all owners: kubectl create rolebinding addons -n ${namespace} --clusterrole=leasehold-owner --serviceaccount=${namespace}:${TENANT_ACCOUNT}`
  throw new Refusal('RightsExceeded', `${accountUserOf(addon)} may not ${listSome(named, 5)}${cure}`)
}
