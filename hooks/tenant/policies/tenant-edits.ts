import type { AdmissionPolicy, Validation } from 'leasehold/sdk'
import { ADMINISTERS_TENANTS, PERSONAL_NAME_VARIABLES } from '../../tier/index.ts'
import { TenantSpec } from '../schema.ts'

const FIXED_SPEC = Object.keys(TenantSpec.properties).filter((field) => field !== 'members' && field !== 'namespaces')
const FIXED_METADATA = ['labels', 'finalizers', 'ownerReferences']
const FIXED_IN_ENTRY = ['labels', 'annotations', 'enforcement']

const entries = (tenant: string) => `dyn(${tenant}.spec).?namespaces.orValue([{'name': ${tenant}.metadata.name}])`
const owners = (tenant: string) => `${tenant}.spec.members.filter(m, m.role == 'owner')`

const EVERYONE = ['system:anonymous', 'system:unauthenticated', 'system:authenticated', 'system:serviceaccounts']

function fixedFieldsAreIn(list: string, other: string): string {
  return `${list}.all(n, n.all(f, !(f in ${JSON.stringify(FIXED_IN_ENTRY)}) || ${other}.exists(o, o.name == n.name && f in o && o[f] == n[f])))`
}

function ownersMust(expression: string, message: string): Validation {
  return {
    expression: `request.operation == 'DELETE' || ${expression}`,
    message: `'Tier ' + oldObject.spec.tier + ', rule selfService: ' + ${message}`,
  }
}

/** What owners may change by self-service, and the one kind of deletion that nobody may ask for. */
export const tenantEditsPolicy: AdmissionPolicy = {
  name: 'leasehold-tenant-edits',
  match: [{ apiGroups: ['leasehold.dev'], resources: ['tenants'], operations: ['UPDATE', 'DELETE'] }],
  when: `request.operation == 'DELETE' || !${ADMINISTERS_TENANTS}`,
  variables: {
    ...PERSONAL_NAME_VARIABLES,
    // The hook copies the Tier's limit here, where a policy without parameters can read it.
    most: 'oldObject.?status.?maxNamespaces.orValue(0)',
    had: entries('oldObject'),
    has: entries('object'),
    added: 'variables.has.map(n, n.name).filter(name, !variables.had.exists(n, n.name == name))',
    held: 'variables.had.map(n, n.name) + oldObject.?status.?retained.orValue([])',
  },
  validations: [
    {
      expression:
        "request.operation != 'DELETE' || request.options.?propagationPolicy.orValue('') != 'Orphan' && !request.options.?orphanDependents.orValue(false) && !('orphan' in oldObject.metadata.?finalizers.orValue([]))",
      message:
        "'orphaning a Tenant would leave its bindings behind; delete it as usual, which keeps its namespaces under deletionPolicy Retain'",
    },
    ownersMust('variables.most > 0', "'it is not offered, so only administrators may edit this Tenant'"),
    ownersMust('!oldObject.spec.frozen', "'the Tenant is frozen; members may only read'"),
    ownersMust(
      [
        ...FIXED_SPEC.map((field) => `object.spec.?${field} == oldObject.spec.?${field}`),
        ...FIXED_METADATA.map((field) => `object.metadata.?${field} == oldObject.metadata.?${field}`),
        `[object, oldObject].all(t, t.metadata.?annotations.orValue({}).all(key, key == 'kubectl.kubernetes.io/last-applied-configuration' || object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))`,
      ].join(' && '),
      "'owners may change only spec.members and spec.namespaces'",
    ),
    ownersMust(
      `${fixedFieldsAreIn('variables.has', 'variables.had')} && ${fixedFieldsAreIn('variables.had', 'variables.has')}`,
      "'owners may set only the name and quota of a namespace, and may not unlist one that has other settings'",
    ),
    // The count is taken from status, which must have caught up with the last edit.
    ownersMust(
      'size(variables.added) == 0 || oldObject.status.observedGeneration == oldObject.metadata.generation',
      "'the last change is still being applied; try again in a moment'",
    ),
    ownersMust(
      `object.spec.members.all(m, !(m.name in ${JSON.stringify(EVERYONE)}) || m in oldObject.spec.members)`,
      "'members must be named people, groups or accounts, not everyone'",
    ),
    ownersMust(
      "variables.added.all(name, name == object.metadata.name || name.startsWith(object.metadata.name + '-') || name in variables.held)",
      "'the name of a new namespace must start with ' + oldObject.metadata.name + '-'",
    ),
    ownersMust(
      'variables.added.all(name, name in variables.held) || size(variables.held) + size(variables.added.filter(name, !(name in variables.held))) <= variables.most',
      "'a tenant may have at most ' + string(variables.most) + ' namespaces, counting those that it no longer lists'",
    ),
    ownersMust(
      `object.metadata.name != variables.personalName || ${owners('object')} == ${owners('oldObject')}`,
      "'a personal tenant keeps its one owner; give other members other roles'",
    ),
  ],
}
