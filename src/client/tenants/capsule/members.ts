import type { Member } from '../../../../hooks/tenant/index.ts'
import { childName } from '../../../sdk/index.ts'
import type { Field } from '../../source/field.ts'
import { annotation, type Draft, distinct } from './draft.ts'
import { isEmpty } from './ledger.ts'

const OUR_ROLES = new Map(Object.entries({ admin: 'owner', edit: 'developer', view: 'viewer' }))
/** They let owners create and delete namespaces, which self-service does here. */
const CAPSULE_ROLES = ['capsule-namespace-deleter', 'capsule-namespace-provisioner']
const ROLES_ANNOTATION = 'clusterrolenames.capsule.clastix.io/'

type Subject = Omit<Member, 'role'>

function subjectOf(field: Field, { ledger }: Draft): Subject {
  const kind = ledger.take(field.get('kind')).text()
  const name = ledger.take(field.get('name')).text()
  const namespace = ledger.take(field.get('namespace')).optionalText()
  ledger.take(field.get('apiGroup'))
  if (kind === 'User' || kind === 'Group') return { kind, name }
  if (kind !== 'ServiceAccount') throw field.get('kind').error('expected User, Group or ServiceAccount')
  if (namespace) return { kind, name, namespace }
  const [, home, account] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(name) ?? []
  return { kind, name: account ?? name, namespace: home }
}

function roleFor(clusterRole: string, at: Field, draft: Draft): string {
  const builtIn = OUR_ROLES.get(clusterRole)
  if (builtIn) return builtIn
  if (clusterRole === 'cluster-admin') {
    draft.ledger.remark('stricter', at, 'cluster-admin becomes the role owner')
    return 'owner'
  }
  const name = childName(['role', clusterRole], 32)
  draft.tier.roles ??= []
  if (!draft.tier.roles.some((role) => role.name === name)) {
    draft.tier.roles.push({ name, clusterRole })
    draft.tier.roles.sort((a, b) => (a.name < b.name ? -1 : 1))
    draft.ledger.remark(
      'stricter',
      at,
      `${clusterRole} is bound only once you give Metacontroller the bind right on it`,
    )
  }
  draft.selfServiceBar ??= `owners could give themselves ${clusterRole}`
  return name
}

/** v1beta1 names an owner's roles in an annotation, by index or by kind and name. */
function annotatedRoles(owner: Field, index: number, draft: Draft): string[] {
  const byName = `${owner.get('kind').text()}.${owner.get('name').text()}`.toLowerCase().replaceAll('@', '__AT__')
  const field = [index, byName].map((key) => annotation(draft, ROLES_ANNOTATION + key)).find((each) => each.present)
  return field ? draft.ledger.take(field).text().split(',') : ['admin']
}

function rolesOf(owner: Field, { ledger }: Draft): string[] {
  const field = ledger.take(owner.get('clusterRoles'))
  return field.present ? field.items().map((role) => role.text()) : ['admin']
}

function selects(selector: Field, labels: Field): boolean {
  const label = (key: string) => labels.get(key).optionalText()
  const holds = (expression: Field) => {
    const value = label(expression.get('key').text())
    const among = expression
      .get('values')
      .items()
      .some((each) => each.text() === value)
    const operator = expression.get('operator')
    const results = { In: among, NotIn: !among, Exists: value !== undefined, DoesNotExist: value === undefined }
    if (!Object.hasOwn(results, operator.text()))
      throw operator.error(`expected one of ${Object.keys(results).join(', ')}`)
    return results[operator.text() as 'In']
  }
  const equal = selector
    .get('matchLabels')
    .entries()
    .every(([key, value]) => label(key) === value.text())
  return equal && selector.get('matchExpressions').items().every(holds)
}

/** The specs of the TenantOwners that the Tenant selects, or that name it in a label. */
function matchedOwners(draft: Draft, tenantOwners: readonly Field[]): Field[] {
  const labelsOf = (owner: Field) => owner.get('metadata').get('labels')
  const matched = tenantOwners.filter((owner) => labelsOf(owner).get('projectcapsule.dev/tenant').value === draft.name)
  for (const selector of draft.ledger.take(draft.spec.get('permissions').get('matchOwners')).items()) {
    // A misspelt selector would otherwise read as an empty one, and select everyone.
    const readable = selector.entries().every(([key]) => key === 'matchLabels' || key === 'matchExpressions')
    const found =
      readable && !isEmpty(selector) ? tenantOwners.filter((owner) => selects(selector, labelsOf(owner))) : []
    if (found.length === 0) draft.ledger.remark('stricter', selector, 'selects no TenantOwner in the files')
    matched.push(...found)
  }
  return matched.map((owner) => owner.get('spec'))
}

export function carryMembers(draft: Draft, tenantOwners: readonly Field[]): void {
  const { spec, ledger } = draft
  const members = new Map<string, Member>()
  const add = (field: Field, clusterRoles: string[], at: Field) => {
    const subject = subjectOf(field, draft)
    if (subject.kind === 'ServiceAccount' && !subject.namespace) {
      ledger.remark('stricter', field, 'a ServiceAccount with no namespace cannot be a member')
      return
    }
    const roles = distinct(clusterRoles.map((role) => role.trim())).filter((r) => r && !CAPSULE_ROLES.includes(r))
    if (roles.length === 0) ledger.remark('stricter', field, 'has no role in a namespace, and so is no member')
    for (const clusterRole of roles) {
      const member = { ...subject, role: roleFor(clusterRole, at, draft) }
      members.set(JSON.stringify(member), member)
    }
  }
  for (const [index, owner] of spec.get('owners').items().entries()) {
    add(owner, draft.legacy ? annotatedRoles(owner, index, draft) : rolesOf(owner, draft), owner)
  }
  for (const owner of matchedOwners(draft, tenantOwners)) add(owner, rolesOf(owner, draft), owner)
  const owners = () => [...members.values()].filter(({ role }) => role === 'owner').length
  const capsuleOwners = owners()
  const ofRules = draft.rules.flatMap((rule) => rule.get('permissions').get('bindings').items())
  for (const binding of [...spec.get('additionalRoleBindings').items(), ...ofRules]) {
    const role = ledger.take(binding.get('clusterRoleName'))
    for (const subject of binding.get('subjects').items()) add(subject, [role.text()], role)
  }
  if (owners() > capsuleOwners) draft.selfServiceBar ??= 'those who are only bound to admin could add namespaces'
  const promotion = ledger.take(spec.get('permissions').get('allowOwnerPromotion'))
  if (promotion.flag() === false) draft.selfServiceBar ??= 'owners could make a ServiceAccount an owner'
  for (const rule of spec.get('rules').items()) {
    ledger.lose('stricter', rule.get('permissions').get('promotions'), 'add promoted ServiceAccounts as members')
  }
  draft.tenant.members = [...members.values()]
}
