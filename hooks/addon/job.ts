import type * as Batch from 'kubernetes-types/batch/v1.js'
import type { PodTemplateSpec } from 'kubernetes-types/core/v1.js'
import {
  build,
  childName,
  clusterRoleRef,
  digest,
  type Kind,
  type KubeObject,
  type Namespace,
  RoleBinding,
  type Stored,
} from 'leasehold/sdk'
import { clusterRoleOf } from '../tenant/roles.ts'
import type { InstallerSpec } from './installer-settings.ts'
import { accountOf, INSTALLER_LABEL, isClusterWide, jobNamespaceOf, TENANT_ACCOUNT } from './names.ts'
import { placement } from './namespace-rules.ts'
import { JOB_VARIABLE, TASK_VARIABLE, type Task } from './protocol.ts'
import type { AnyAddon } from './schema.ts'

export type Job = Stored<Batch.Job>
export const Job: Kind<Job> = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true }

/** It lets a namespace's `default` account make the installer's, and nothing else. */
export const PREPARE_ROLE = 'leasehold-addon-prepare'

const USER = 65532
/** For scheduling, pulling the image and all that is not waiting for a release. */
const ALLOWANCE_SECONDS = 600

export interface Site {
  settings: InstallerSpec
  /** The namespace of the Jobs. */
  namespace: Namespace | undefined
}

function podTemplate(addon: AnyAddon, task: Task, name: string, { settings, namespace }: Site): PodTemplateSpec {
  const { pod, labels, imagePullPolicy } = placement(settings, namespace)
  const numbers = (amounts: object) => Object.fromEntries(Object.entries(amounts).map(([key, n]) => [key, `${n}`]))
  return {
    // A mesh's sidecar would keep the Job from ever ending.
    metadata: {
      labels: { ...labels, [INSTALLER_LABEL]: task.step },
      annotations: { 'sidecar.istio.io/inject': 'false', 'linkerd.io/inject': 'disabled' },
    },
    spec: {
      restartPolicy: 'Never',
      serviceAccountName: task.step === 'prepare' ? 'default' : accountOf(addon),
      automountServiceAccountToken: true,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 10,
      imagePullSecrets: settings.imagePullSecrets?.map((secret) => ({ name: secret })),
      securityContext: {
        runAsNonRoot: true,
        runAsUser: USER,
        runAsGroup: USER,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      ...pod,
      containers: [
        {
          name: 'installer',
          image: settings.image,
          imagePullPolicy,
          env: [
            // The kubelet expands $(NAME) in a value.
            { name: TASK_VARIABLE, value: JSON.stringify(task).replaceAll('$', '\\u0024') },
            { name: JOB_VARIABLE, value: `${jobNamespaceOf(addon)}/${name}` },
          ],
          resources: { requests: numbers(settings.resources.requests), limits: numbers(settings.resources.limits) },
          securityContext: {
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ['ALL'] },
          },
          volumeMounts: [{ name: 'scratch', mountPath: '/tmp' }],
        },
      ],
      // In memory, since rendered Secrets pass through it.
      volumes: [{ name: 'scratch', emptyDir: { medium: 'Memory' } }],
    },
  }
}

/** Changes when a Job would run differently. */
export function siteKey({ settings, namespace }: Site): string {
  return digest([settings, placement(settings, namespace)])
}

/** `waits` is how many releases it may wait for. Its name is new for each task, site and earlier Job. */
export function jobFor(addon: AnyAddon, task: Task, site: Site, waits = 0): Job {
  const ending = `${task.step}-${digest([task, siteKey(site), addon.status?.lastJob], 8)}`
  const name = `${childName([addon.metadata.name], 62 - ending.length)}-${ending}`
  return build(Job, {
    metadata: { name, namespace: jobNamespaceOf(addon) },
    spec: {
      backoffLimit: 3,
      // An eviction is not the task's fault.
      podFailurePolicy: {
        rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] }],
      },
      // A release may wait for its hooks, for its objects and for a rollback.
      activeDeadlineSeconds: ALLOWANCE_SECONDS + 4 * waits * addon.spec.timeoutSeconds,
      template: podTemplate(addon, task, name, site),
    },
  })
}

export function taskOf(job: Job): Task {
  const variables = job.spec?.template.spec?.containers.flatMap(({ env = [] }) => env)
  return JSON.parse(variables?.find(({ name }) => name === TASK_VARIABLE)?.value ?? '{}')
}

/** A Job, with the binding that gives it a developer's rights for as long as it runs. */
export function withRights(addon: AnyAddon, job: KubeObject, step: Task['step']): KubeObject[] {
  if (isClusterWide(addon)) return [job]
  const { name, namespace } = addon.metadata
  const [binding, role, account] =
    step === 'prepare'
      ? [PREPARE_ROLE, PREPARE_ROLE, 'default']
      : ['leasehold-addon', clusterRoleOf('developer'), TENANT_ACCOUNT]
  return [
    job,
    build(RoleBinding, {
      metadata: { name: `${binding}:${name}`, namespace },
      roleRef: clusterRoleRef(role),
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    }),
  ]
}
