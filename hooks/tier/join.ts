import { type AdmissionPolicy, build, ClusterRole } from 'leasehold/sdk'
import { PERSONAL_NAME_VARIABLES } from './personal-name.ts'

export const JOIN_VERB = 'join'

/** Members' own rights on Tenants are limited to `create`, or by name. Whoever may update them all is an administrator. */
export const ADMINISTERS_TENANTS = "authorizer.group('leasehold.dev').resource('tenants').check('update').allowed()"

export function joinRole(tier: string): ClusterRole {
  return build(ClusterRole, {
    metadata: { name: `leasehold-join:${tier}` },
    rules: [
      { apiGroups: ['leasehold.dev'], resources: ['tenants'], verbs: ['create'] },
      { apiGroups: ['leasehold.dev'], resources: ['tiers'], resourceNames: [tier], verbs: ['get', JOIN_VERB] },
    ],
  })
}

const OPEN_FIELDS = ['tier', 'members']
const STANDARD = { deletionPolicy: "'Retain'", enforcement: "'Enforce'", frozen: 'false' }

/** RBAC says who may join which Tier, so the policy needs no parameters and fails closed when the Tier is missing. */
export const joinPolicy: AdmissionPolicy = {
  name: 'leasehold-tier-join',
  match: [{ apiGroups: ['leasehold.dev'], resources: ['tenants'], operations: ['CREATE'] }],
  when: `!${ADMINISTERS_TENANTS}`,
  variables: PERSONAL_NAME_VARIABLES,
  validations: [
    {
      // A tenant can make any number of ServiceAccounts, and each would bring a budget of its own.
      expression: "!request.userInfo.username.startsWith('system:')",
      message: "'Tier ' + object.spec.tier + ', rule personal: only people may have a personal tenant'",
    },
    {
      expression: `authorizer.group('leasehold.dev').resource('tiers').name(object.spec.tier).check('${JOIN_VERB}').allowed()`,
      message: "'Tier ' + object.spec.tier + ', rule personal: it offers no personal tenant to any of your groups'",
    },
    {
      expression: 'object.metadata.name == variables.personalName',
      message:
        "'Tier ' + object.spec.tier + ', rule personal: your one tenant must be named ' + variables.personalName",
    },
    {
      expression:
        "size(object.spec.members) == 1 && object.spec.members.all(m, m.kind == 'User' && m.name == request.userInfo.username && m.role == 'owner')",
      message:
        "'Tier ' + object.spec.tier + ', rule personal: the only member must be you, as a User with the role owner'",
    },
    {
      expression: [
        `dyn(object.spec).all(field, field in ${JSON.stringify([...OPEN_FIELDS, ...Object.keys(STANDARD)])})`,
        ...Object.entries(STANDARD).map(([field, value]) => `object.spec.${field} == ${value}`),
        ...['labels', 'finalizers', 'ownerReferences'].map((field) => `!has(object.metadata.${field})`),
      ].join(' && '),
      message: "'Tier ' + object.spec.tier + ', rule personal: you may set only spec.tier and spec.members'",
    },
  ],
}
