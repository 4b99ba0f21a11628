import type { Container, HostAlias, PodSpec } from 'kubernetes-types/core/v1.js'
import { digest, type Pod } from 'leasehold/sdk'
import { agentContainers } from './agent-containers.ts'
import { ContainerBuilder } from './containers.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import { DEVFILE_ANNOTATION } from './devworkspace.ts'
import { doorContainer } from './door.ts'
import { AGENT_CONTAINER, STOP_AT } from './layout.ts'
import { ANNOTATIONS, podName } from './lifecycle.ts'
import { passwdOf, volumesOf } from './mounts.ts'
import type { Plan } from './plan.ts'

export const MAIN_CONTAINER = 'kubectl.kubernetes.io/default-container'
/** Every pod has a deadline, because that is how a quota on running workspaces tells them from other pods. */
export const NO_DEADLINE = 2 ** 31 - 1
/** The kubelet ends a pod this long after its maximum run time, should the hook be down. */
export const DEADLINE_MARGIN_SECONDS = 60
const NO_EVICTION = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false', 'karpenter.sh/do-not-disrupt': 'true' }

/** Lists add up, node selectors merge, and anything else is replaced. */
function layered(under: Partial<PodSpec>, over: Partial<PodSpec>): Partial<PodSpec> {
  const merged: Record<string, unknown> = { ...under }
  for (const [field, value] of Object.entries(over)) {
    const before = merged[field]
    if (Array.isArray(value) && Array.isArray(before)) merged[field] = [...before, ...value]
    else if (value !== undefined)
      merged[field] = field === 'nodeSelector' ? { ...(before as object), ...(value as object) } : value
  }
  return merged
}

/** Components' overrides come first, and the devfile's own last. */
function overridesOf(plan: Plan): Partial<PodSpec> {
  return [...plan.containers, plan]
    .map(({ attributes }) => (attributes?.[ATTRIBUTES.podOverrides]?.spec ?? {}) as Partial<PodSpec>)
    .reduce(layered, {})
}

/** A discoverable endpoint's name leads to this pod, from this pod. A Service would collide between workspaces. */
function hostAliasesOf(plan: Plan, given: HostAlias[] = []): HostAlias[] {
  const discoverable = plan.containers
    .flatMap(({ container }) => container.endpoints ?? [])
    .filter(({ attributes }) => String(attributes?.discoverable) === 'true')
    .map(({ name }) => ({ ip: '127.0.0.1', hostnames: [name] }))
  // Server-side apply refuses two entries for one address.
  const byAddress = new Map<string, string[]>()
  for (const { ip = '', hostnames = [] } of [...given, ...discoverable]) {
    byAddress.set(ip, [...(byAddress.get(ip) ?? []), ...hostnames])
  }
  return [...byAddress].map(([ip, hostnames]) => ({ ip, hostnames }))
}

/** The class has the last word, so that a devfile cannot leave its sandbox or its nodes. */
function placementOf(plan: Plan, overrides: Partial<PodSpec>): Partial<PodSpec> {
  const placement = [plan.class, plan.size].reduce<Partial<PodSpec>>(
    (under, { nodeSelector, tolerations, runtimeClassName, priorityClassName }) =>
      layered(under, { nodeSelector, tolerations, runtimeClassName, priorityClassName }),
    overrides,
  )
  const hostAliases = hostAliasesOf(plan, placement.hostAliases)
  return hostAliases.length > 0 ? { ...placement, hostAliases } : placement
}

function identityOf({ user: { uid, gid }, userNamespace, serviceAccountName }: Plan['class']): Partial<PodSpec> {
  return {
    automountServiceAccountToken: false,
    ...(serviceAccountName && { serviceAccountName }),
    ...(userNamespace && { hostUsers: false }),
    securityContext: {
      ...(!(uid === 0 && userNamespace) && { runAsNonRoot: true }),
      runAsUser: uid,
      runAsGroup: gid,
      fsGroup: gid,
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: { type: 'RuntimeDefault' },
    },
  }
}

/** Git's settings and the session's variables are written anew for each pod, and preStart commands need them. */
function beforePreStart({ lifecycle: _hook, readinessProbe: _probe, ...agent }: Container): Container {
  return { ...agent, name: 'leasehold-clone', args: ['clone'], terminationMessagePolicy: 'FallbackToLogsOnError' }
}

export interface PodTemplate {
  pod: Pod & { spec: PodSpec }
  preparation: Container[]
  /** Takes the place of the preparation in a start that has none. */
  essential: Container[]
  revision: string
}

export function podTemplate(plan: Plan): PodTemplate {
  const { name, namespace } = plan.workspace.metadata
  const { imagePullSecrets = [], timeouts } = plan.class
  const builder = new ContainerBuilder(plan)
  const { agent, preparation = [] } = plan.hasAgent ? agentContainers(plan) : {}
  const preStart = builder.preStart()
  const passwd = passwdOf(plan)
  const lasting = plan.containers.map((component) => builder.lasting(component))
  const spec: PodSpec = {
    ...placementOf(plan, overridesOf(plan)),
    ...identityOf(plan.class),
    // No container's program is then process 1, which ignores SIGTERM and must reap what others leave behind.
    shareProcessNamespace: true,
    // They would overrule a project's own variables, such as POSTGRES_PORT.
    enableServiceLinks: false,
    activeDeadlineSeconds: timeouts.runSeconds ? timeouts.runSeconds + DEADLINE_MARGIN_SECONDS : NO_DEADLINE,
    ...(timeouts.stopSeconds !== 30 && { terminationGracePeriodSeconds: timeouts.stopSeconds }),
    ...(imagePullSecrets.length > 0 && {
      imagePullSecrets: [...new Set(imagePullSecrets)].sort().map((secret) => ({ name: secret })),
    }),
    ...(preStart.length > 0 && { initContainers: preStart }),
    containers: [agent, ...lasting, doorContainer(plan)].filter((container) => container !== undefined),
    volumes: volumesOf(plan),
  }
  const metadata = {
    name: podName({ metadata: { name } }),
    namespace,
    labels: { ...plan.class.podLabels },
    annotations: {
      ...NO_EVICTION,
      ...plan.class.podAnnotations,
      [MAIN_CONTAINER]: plan.main.name,
      ...(passwd && { [ANNOTATIONS.passwd]: passwd }),
      ...(plan.metadata && { [DEVFILE_ANNOTATION]: plan.metadata }),
    },
  }
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec }
  const stops = [plan.workspace.spec.schedule, plan.class.schedules].flatMap((it) =>
    it?.stop ? [it.stop, it.timeZone] : [],
  )
  const essential = agent && plan.events.preStart.some(({ script }) => script) ? [beforePreStart(agent)] : []
  return { pod, preparation, essential, revision: digest([pod, preparation, stops]) }
}

export interface Start {
  /** The claim has all that the preparing containers would copy to it. */
  prepared: boolean
  restart: string | undefined
  retries: number | undefined
  stopAt: string | undefined
}

function withStopTime(container: Container, value: string | undefined): Container {
  if (!value || container.name !== AGENT_CONTAINER) return container
  return { ...container, env: [...(container.env ?? []), { name: STOP_AT, value }] }
}

export function buildPod(
  { pod, preparation, essential, revision }: PodTemplate,
  { prepared, restart, retries, stopAt }: Start,
): Pod {
  const annotations = {
    ...pod.metadata.annotations,
    [ANNOTATIONS.revision]: revision,
    ...(restart && { [ANNOTATIONS.restart]: restart }),
    ...(retries && { [ANNOTATIONS.retries]: String(retries) }),
  }
  const ours = prepared || preparation.length === 0 ? essential : preparation
  const initContainers = [...ours, ...(pod.spec.initContainers ?? [])]
  const containers = pod.spec.containers.map((container) => withStopTime(container, stopAt))
  const spec = { ...pod.spec, containers, ...(initContainers.length > 0 && { initContainers }) }
  return { ...pod, metadata: { ...pod.metadata, annotations }, spec }
}
