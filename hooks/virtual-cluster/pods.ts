import type { Container, PodSpec, Toleration } from 'kubernetes-types/core/v1.js'
import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { build, canonicalQuantity, digest, type KubeObject, merged, Pod } from 'leasehold/sdk'
import type { ClassSpec, Release, Size } from './class.ts'
import { vclusterConfig } from './config.ts'
import {
  ACCOUNT,
  ANNOTATIONS,
  API_PORT,
  type CompanionSettings,
  DATA_FOLDER,
  INSTANCE_LABEL,
  KEY_FOLDER,
  SETTINGS_VARIABLE,
} from './layout.ts'
import type { VirtualCluster } from './schema.ts'

export interface PodInputs {
  parent: VirtualCluster
  instance: string
  classSpec: ClassSpec
  release: Release
  size: Size
  /** As observed, with their UIDs. */
  service: KubeObject
  binding: KubeObject
}

const USER = 65532
const HELPER_RESOURCES = { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '256Mi' } }

export const setupPodName = (instance: string) => `${instance}-setup`

/** A running control plane is replaced when these change, and not for a new class or a new Leasehold. */
export function choicesOf({ parent: { spec }, release, service, binding }: PodInputs): string {
  const synced = Object.entries(spec.sync).flatMap(([kind, on]) => (on ? kind : []))
  const placement = [spec.nodePool, spec.runtimeClassName, spec.priorityClassName, spec.podLabels]
  const owners = [service.metadata.uid, binding.metadata.uid]
  return digest([spec.class, release.version, spec.size, synced.sort(), placement, spec.imagePullSecrets, owners])
}

function toleration(taint: string): Toleration {
  const [pair = '', effect] = taint.split(':')
  const [key, value] = pair.split('=')
  return value ? { key, operator: 'Equal', value, effect } : { key, operator: 'Exists', effect }
}

function pullSecrets({ parent, classSpec }: PodInputs): { name: string }[] {
  const names = new Set([...(classSpec.imagePullSecrets ?? []), ...(parent.spec.imagePullSecrets ?? [])])
  return [...names].map((name) => ({ name }))
}

function ownerOf({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid }
}

function container(fields: Container): Container {
  return merged(fields, {
    imagePullPolicy: 'IfNotPresent',
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  })
}

function companion(inputs: PodInputs, step: string, fields: Partial<Container> = {}): Container {
  const settings: CompanionSettings = {
    namespace: inputs.parent.metadata.namespace as string,
    instance: inputs.instance,
    service: ownerOf(inputs.service),
    binding: ownerOf(inputs.binding),
    imagePullSecrets: pullSecrets(inputs),
  }
  return container({
    name: step,
    image: inputs.classSpec.leaseholdImage,
    args: ['vcluster', 'in-pod', step],
    env: [
      { name: SETTINGS_VARIABLE, value: JSON.stringify(settings) },
      // Its last words become the status message.
      { name: 'NODE_NO_WARNINGS', value: '1' },
    ],
    resources: HELPER_RESOURCES,
    ...fields,
  })
}

function pod(inputs: PodInputs, { name, labels, annotations }: Pod['metadata'], own: PodSpec): Pod {
  const { nodePool, runtimeClassName, priorityClassName, podLabels } = inputs.parent.spec
  const secrets = pullSecrets(inputs)
  const spec: PodSpec = merged(own, {
    automountServiceAccountToken: true,
    enableServiceLinks: false,
    nodeSelector: nodePool?.nodeSelector,
    tolerations: nodePool?.tolerations?.map(toleration),
    runtimeClassName,
    priorityClassName,
    imagePullSecrets: secrets.length > 0 ? secrets : undefined,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      fsGroup: USER,
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: { type: 'RuntimeDefault' },
    },
  })
  const template = { [ANNOTATIONS.template]: digest([spec, podLabels, annotations]) }
  const metadata = { name, labels: merged(podLabels, labels), annotations: merged(annotations, template) }
  return build(Pod, { metadata, spec })
}

/** Makes the control plane's ServiceAccount, so that Metacontroller need neither cache nor write that kind. */
export function setupPod(inputs: PodInputs): Pod {
  const spec = { restartPolicy: 'OnFailure', containers: [companion(inputs, 'setup')] }
  return pod(inputs, { name: setupPodName(inputs.instance) }, spec)
}

const fromField = (name: string, fieldPath: string) => ({ name, valueFrom: { fieldRef: { fieldPath } } })
const probe = (path: string, periodSeconds: number, failureThreshold: number) => ({
  httpGet: { path, port: API_PORT, scheme: 'HTTPS' },
  periodSeconds,
  failureThreshold,
  timeoutSeconds: 5,
})

export function controlPlanePod(inputs: PodInputs): Pod {
  const { parent, instance, classSpec, release, size } = inputs
  const data = { name: 'data', mountPath: DATA_FOLDER }
  // Keys come from a Secret at each start, so none stays on a retained claim, and deleting the Secret rotates them.
  const keys = { name: 'keys', mountPath: KEY_FOLDER }
  const binaries = { name: 'binaries', mountPath: '/binaries' }
  const copy = container({
    name: 'kubernetes',
    image: release.image,
    command: ['cp', '-r', '/kubernetes/.', '/binaries/'],
    resources: HELPER_RESOURCES,
    volumeMounts: [binaries],
  })
  const vcluster = container({
    name: 'vcluster',
    image: classSpec.vclusterImage,
    env: [
      { name: 'VCLUSTER_NAME', value: instance },
      { name: 'HOME', value: '/tmp' },
      fromField('POD_NAME', 'metadata.name'),
      fromField('POD_IP', 'status.podIP'),
      fromField('NODE_NAME', 'spec.nodeName'),
      fromField('NODE_IP', 'status.hostIP'),
    ],
    resources: {
      requests: {
        cpu: canonicalQuantity(size.cpu),
        memory: canonicalQuantity(size.memory),
        'ephemeral-storage': '1Gi',
      },
      limits: { memory: canonicalQuantity(size.memoryLimit) },
    },
    startupProbe: probe('/readyz', 2, 450),
    readinessProbe: probe('/readyz', 5, 12),
    livenessProbe: probe('/healthz', 10, 12),
    volumeMounts: [
      data,
      keys,
      binaries,
      { name: 'config', mountPath: '/var/lib/vcluster' },
      { name: 'tmp', mountPath: '/tmp' },
    ],
  })
  const annotations = {
    [ANNOTATIONS.version]: release.version,
    [ANNOTATIONS.choices]: choicesOf(inputs),
    [ANNOTATIONS.config]: JSON.stringify(vclusterConfig(parent.spec, instance, release, classSpec)),
    'kubectl.kubernetes.io/default-container': vcluster.name,
  }
  const configFile = { path: 'config.yaml', fieldRef: { fieldPath: `metadata.annotations['${ANNOTATIONS.config}']` } }
  return pod(
    inputs,
    { name: instance, labels: { [INSTANCE_LABEL]: instance }, annotations },
    {
      serviceAccountName: ACCOUNT,
      initContainers: [
        copy,
        companion(inputs, 'prepare', { volumeMounts: [data] }),
        // As a sidecar it ends last, and so sees every pod that vCluster made.
        companion(inputs, 'companion', { restartPolicy: 'Always', volumeMounts: [data, keys] }),
      ],
      containers: [vcluster],
      volumes: [
        { name: data.name, persistentVolumeClaim: { claimName: instance } },
        { name: 'config', downwardAPI: { items: [configFile] } },
        ...[keys.name, binaries.name, 'tmp'].map((name) => ({ name, emptyDir: {} })),
      ],
    },
  )
}

/** For rendering: the setup pod ends, and the control plane's runs. */
export function settledStatus(pod: Pod): object {
  return pod.spec?.restartPolicy === 'OnFailure' ? { phase: 'Succeeded' } : (Pod.settledStatus?.(pod) ?? {})
}
