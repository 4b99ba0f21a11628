import { type KubeObject, typeOf, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } from 'leasehold/sdk'
import { AddonInstaller, INSTALLER_NAME } from './installer-settings.ts'
import { CLUSTER_JOB_NAMESPACE } from './names.ts'
import { IN_JOB_NAMESPACE } from './policies.ts'
import { JOB_VARIABLE, TASK_VARIABLE } from './protocol.ts'

const name = 'leasehold-cluster-addon-installer-only'
const absent = (object: string, fields: string) => fields.split(' ').map((field) => `!has(${object}.${field})`)

const IS_INSTALLER = [
  'size(variables.pod.containers) == 1',
  ...absent('variables.pod', 'initContainers hostAliases dnsConfig'),
  'variables.pod.?volumes.orValue([]).all(v, has(v.emptyDir))',
  'variables.container.image == params.spec.image',
  ...absent(
    'variables.container',
    'command args workingDir envFrom lifecycle livenessProbe readinessProbe startupProbe',
  ),
  `variables.container.?env.orValue([]).all(e, e.name in ['${TASK_VARIABLE}', '${JOB_VARIABLE}'])`,
  "variables.container.?volumeMounts.orValue([]).all(m, m.mountPath == '/tmp')",
].join(' && ')

/**
 * Whoever may make a Job beside the ClusterAddons' accounts could act as any of them. So a Job there can only be the
 * installer, which does nothing that a ClusterAddon does not ask for. The SDK's policies cannot read the image.
 */
export const installerOnlyPolicy: (KubeObject & { spec: object })[] = [
  {
    ...typeOf(ValidatingAdmissionPolicy),
    metadata: { name },
    spec: {
      failurePolicy: 'Fail',
      paramKind: typeOf(AddonInstaller),
      matchConstraints: {
        namespaceSelector: IN_JOB_NAMESPACE,
        resourceRules: [
          { apiGroups: ['batch'], apiVersions: ['v1'], resources: ['jobs'], operations: ['CREATE', 'UPDATE'] },
        ],
      },
      matchConditions: [
        { name: 'applies', expression: 'oldObject == null || object.spec.template != oldObject.spec.template' },
      ],
      variables: [
        { name: 'pod', expression: 'object.spec.template.spec' },
        { name: 'container', expression: 'variables.pod.containers[0]' },
      ],
      validations: [
        {
          expression: IS_INSTALLER,
          reason: 'Forbidden',
          message: `a Job in ${CLUSTER_JOB_NAMESPACE} may run only the AddonInstaller's image, with its own command`,
        },
      ],
    },
  },
  {
    ...typeOf(ValidatingAdmissionPolicyBinding),
    metadata: { name },
    spec: {
      policyName: name,
      validationActions: ['Deny'],
      paramRef: { name: INSTALLER_NAME, parameterNotFoundAction: 'Deny' },
    },
  },
]
