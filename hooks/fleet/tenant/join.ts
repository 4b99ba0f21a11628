import type { AdmissionPolicy } from 'leasehold/sdk'
import { joinPolicy } from '../../tier/join.ts'
import { REGION_LABEL } from '../labels.ts'

const SPEC = 'object.spec.template.spec'

/** A person may create one FleetTenant, on the terms of a personal Tenant, and choose no more than its region. */
export const fleetJoinPolicy: AdmissionPolicy = {
  name: 'leasehold-fleet-tenant-join',
  match: [{ apiGroups: ['leasehold.dev'], resources: ['fleettenants'], operations: ['CREATE'] }],
  when: "!authorizer.group('leasehold.dev').resource('fleettenants').check('update').allowed()",
  variables: joinPolicy.variables,
  validations: [
    // The last of those is about fields, which differ here.
    ...joinPolicy.validations.slice(0, -1).map(({ expression, message }) => ({
      expression: expression.replaceAll('object.spec', SPEC),
      message: message.replaceAll('object.spec', SPEC),
    })),
    {
      expression: [
        `dyn(${SPEC}).all(field, field in ['tier', 'members', 'enforcement', 'frozen'])`,
        `${SPEC}.enforcement == 'Enforce' && !${SPEC}.frozen`,
        '!has(object.spec.template.metadata) && !has(object.spec.cluster) && object.spec.priority == 0',
        '!object.spec.?clusterSelector.?matchExpressions.hasValue()',
        `object.spec.?clusterSelector.?matchLabels.orValue({}).all(key, key == '${REGION_LABEL}')`,
        ...['labels', 'finalizers', 'ownerReferences'].map((field) => `!has(object.metadata.${field})`),
      ].join(' && '),
      message: `'Tier ' + ${SPEC}.tier + ', rule personal: you may set only the tier, the members and a region'`,
    },
  ],
}
