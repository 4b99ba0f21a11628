import type { Container, PodSpec } from 'kubernetes-types/core/v1.js'
import { build, childName, digest } from 'leasehold/sdk'
import { type ClassSpec, mirrored } from '../workspace/index.ts'
import { DaemonSet } from './kinds.ts'
import { HEADROOM_NAMESPACE, LOCKED_DOWN, podBase } from './pods.ts'
import type { Headroom } from './schema.ts'

/** Statically linked, so it runs in an image that has no shell and no libraries. */
const AGENT_BUSYBOX = '/opt/toolbox/busybox'
const TOOLS = '/leasehold-pre-pull'

function container(name: string, image: string, command: string[]): Container {
  return {
    name,
    image,
    command,
    workingDir: '/',
    // With no requests it fits on a full node, and takes no room from workspaces.
    resources: { requests: { cpu: '0', memory: '0' }, limits: { memory: '32Mi' } },
    securityContext: LOCKED_DOWN,
    volumeMounts: [{ name: 'tools', mountPath: TOOLS }],
  }
}

/** Each image sleeps in a container of its own: one bad name holds up no other, and the kubelet evicts none of them. */
export function prePuller(headroom: Headroom, workspaceClass: ClassSpec, workspace: PodSpec, secrets: string[]) {
  const { defaultImage, agentImage, editors, trust } = workspaceClass
  const named = [agentImage, defaultImage, trust?.image, ...editors.map(({ image }) => image)]
  const images = [...named, ...(headroom.spec.prePull?.images ?? [])].flatMap((image) =>
    image ? mirrored(image, workspaceClass) : [],
  )
  const copy = [AGENT_BUSYBOX, 'cp', '-f', AGENT_BUSYBOX, TOOLS]
  const spec: PodSpec = {
    ...podBase(workspace, secrets),
    initContainers: [container('tools', mirrored(agentImage, workspaceClass), copy)],
    containers: [...new Set(images)].map((image) =>
      container(`image-${digest(image)}`, image, [`${TOOLS}/busybox`, 'sleep', '2147483647']),
    ),
    volumes: [{ name: 'tools', emptyDir: { sizeLimit: '16Mi' } }],
  }
  const labels = { 'leasehold.dev/pre-pull': headroom.metadata.name }
  const annotations = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' }
  return build(DaemonSet, {
    metadata: { name: childName([headroom.metadata.name, 'pull']), namespace: HEADROOM_NAMESPACE },
    spec: {
      selector: { matchLabels: labels },
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '25%' } },
      template: { metadata: { labels, annotations }, spec },
    },
  })
}
