import { posix } from 'node:path'
import type { Container, VolumeMount } from 'kubernetes-types/core/v1.js'
import { envList, jsonValue, RESTRICTED } from './containers.ts'
import { keepsEntrypoint, type PlacedContainer, PROJECTS_VOLUME } from './devfile/components.ts'
import { invalid } from './devfile/faults.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import {
  AGENT_CONFIG,
  AGENT_CONTAINER,
  AGENT_PORT,
  type AgentConfig,
  CLAIM,
  CLAIM_ROOT,
  DEFAULT_IDLE,
  type EditorConfig,
  type IdleRules,
  REPORT_BYTES,
  TOOLS,
} from './layout.ts'
import {
  CLAIM_VOLUME,
  folderMount,
  mountOf,
  mountsOf,
  PASSWD_MOUNT,
  PROFILE_MOUNT,
  projectMounts,
  RUN_MOUNT,
  SYSTEM_MOUNT,
  sourcesOf,
} from './mounts.ts'
import { classEnv, mirrored } from './network.ts'
import type { Plan } from './plan.ts'

/** Linux takes at most 128 KiB in one environment variable. */
const LARGEST_CONFIG = 120 * 1024
/** The limit is for Git, which needs far more than the agent does. */
const RESOURCES = { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '1Gi' } }
/** The kubelet shares this evenly among the termination messages of a pod's containers. */
const POD_MESSAGE_BYTES = 12 * 1024
const MOST_OWN_CONTAINERS = 6
/** The users that the agent's image has names for. */
const NAMED_IN_IMAGE = [0, 1000]

const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined)

function editorConfig({ editor, attributes }: Plan): EditorConfig | undefined {
  if (!editor?.command) return undefined
  const { command, urlPath, healthPath, dataDirectory, installExtension } = editor
  const { [ATTRIBUTES.extensions]: extensions, [ATTRIBUTES.settings]: settings } = attributes
  return { command, urlPath, healthPath, dataDirectory, installExtension, extensions, settings }
}

function homeFolder(plan: Plan): string {
  return mountsOf(plan, plan.main, false).find(({ mountPath }) => mountPath === plan.user.home)?.subPath ?? CLAIM.home
}

/** The places of the claim, inside home or a mounted part of a project, at which something else is mounted. */
function mountPoints(plan: Plan, component: PlacedContainer): { place: string; ofProject: boolean }[] {
  const parts = new Map(projectMounts(plan, component).map(([{ mountPath, subPath }]) => [mountPath, subPath]))
  const outers = new Map(parts)
  if (plan.workedIn.has(component)) outers.set(plan.user.home, homeFolder(plan))
  if (outers.size === 0) return []
  return mountsOf(plan, component, false).flatMap(({ mountPath }) => {
    let outer = posix.dirname(mountPath)
    while (outer !== '/' && !outers.has(outer)) outer = posix.dirname(outer)
    const folder = outers.get(outer)
    return folder ? [{ place: folder + mountPath.slice(outer.length), ofProject: parts.has(mountPath) }] : []
  })
}

function placesOf(plan: Plan): Pick<AgentConfig, 'folders' | 'loosePoints'> {
  const volumes = [...plan.volumes].filter(([name, { ephemeral }]) => name !== PROJECTS_VOLUME && !ephemeral)
  const points = plan.containers.flatMap((component) => mountPoints(plan, component))
  return {
    folders: unlessEmpty([
      ...volumes.map(([name]) => `${CLAIM.volumes}/${name}`),
      ...points.map(({ place, ofProject }) => (ofProject ? posix.dirname(place) : place)),
    ]),
    loosePoints: unlessEmpty(points.filter(({ ofProject }) => ofProject).map(({ place }) => place)),
  }
}

function idleConfig({ class: { idle } }: Plan): AgentConfig['idle'] {
  const changed = (Object.keys(DEFAULT_IDLE) as (keyof IdleRules)[]).filter((key) => idle[key] !== DEFAULT_IDLE[key])
  return unlessEmpty(changed) && Object.fromEntries(changed.map((key) => [key, idle[key]]))
}

function configOf(plan: Plan): string {
  const postStart = unlessEmpty(plan.events.postStart)
  const sessionEnv = Object.entries(plan.attributes[ATTRIBUTES.sessionEnv] ?? {})
  const home = homeFolder(plan)
  const own = MOST_OWN_CONTAINERS + (plan.class.gateway ? 1 : 0)
  const reportBytes = Math.floor(POD_MESSAGE_BYTES / (plan.containers.length + plan.events.preStart.length + own))
  const config: AgentConfig = {
    main: plan.main.name,
    projects: unlessEmpty(plan.projects),
    commands: postStart || plan.editor ? unlessEmpty([...plan.commands.runnable.values()]) : undefined,
    postStart,
    postStartWaitSeconds: postStart && plan.class.timeouts.postStartSeconds,
    editor: editorConfig(plan),
    sessionEnv: unlessEmpty(sessionEnv) && Object.fromEntries(sessionEnv.map(([name, value]) => [name, String(value)])),
    ...placesOf(plan),
    home: home === CLAIM.home ? undefined : home,
    trust: plan.class.trust && true,
    idle: idleConfig(plan),
    reportBytes: reportBytes < REPORT_BYTES ? reportBytes : undefined,
  }
  const text = jsonValue(config)
  if (Buffer.byteLength(text) <= LARGEST_CONFIG) return text
  throw invalid(`its commands, projects and settings come to more than ${LARGEST_CONFIG / 1024} KiB`, [])
}

function agentBase(plan: Plan): Omit<Container, 'name'> {
  const scratchProjects = plan.volumes.get(PROJECTS_VOLUME)?.ephemeral
  return {
    image: mirrored(plan.class.agentImage, plan.class),
    env: envList({ ...classEnv(plan.class), [AGENT_CONFIG]: configOf(plan) }),
    resources: RESOURCES,
    securityContext: RESTRICTED,
    volumeMounts: [
      { name: CLAIM_VOLUME, mountPath: CLAIM_ROOT },
      ...(scratchProjects ? [mountOf(plan, PROJECTS_VOLUME, `${CLAIM_ROOT}/${CLAIM.projects}`)] : []),
      // ssh refuses to run for a user with no name.
      ...(NAMED_IN_IMAGE.includes(plan.class.user.uid) ? [] : [PASSWD_MOUNT]),
      PROFILE_MOUNT,
      RUN_MOUNT,
    ],
  }
}

function onlyIdles(plan: Plan, component: PlacedContainer): boolean {
  const words = [...(component.container.command ?? []), ...(component.container.args ?? [])].join(' ')
  return (
    !keepsEntrypoint(component, plan.workedIn.has(component)) ||
    /^((\/\w+)*\/?(ba)?sh -c )?(\/\w+)*\/?(tail -f \/dev\/null|sleep \w+)$/.test(words)
  )
}

/** Usually the agent clones while the editor starts. A program that may read the sources must wait for them. */
function needsSourcesFirst(plan: Plan): boolean {
  if (plan.projects.length === 0) return false
  if (plan.events.preStart.length > 0 || folderMount(plan)) return true
  return plan.containers.some((component) => {
    if (projectMounts(plan, component).length > 0) return true
    const root = sourcesOf(plan, component)?.root
    if (root === undefined) return false
    // A volume inside a project, such as node_modules, would have the runtime make the project's folder as root.
    const nested = mountsOf(plan, component, false).some(({ mountPath }) => mountPath.startsWith(`${root}/`))
    return nested || !onlyIdles(plan, component)
  })
}

export interface AgentContainers {
  agent: Container
  /** Init containers that copy things to the claim. Each costs about a second, so later starts go without. */
  preparation: Container[]
}

export function agentContainers(plan: Plan): AgentContainers {
  const { editor, class: workspaceClass, main } = plan
  const base = agentBase(plan)
  const copier = (name: string, image: string, args: string[], mounts: VolumeMount[] = []): Container => ({
    name: `leasehold-${name}`,
    image: mirrored(image, workspaceClass),
    command: [`${TOOLS}/copy-${name}`, ...args],
    resources: RESOURCES,
    securityContext: RESTRICTED,
    volumeMounts: [SYSTEM_MOUNT, ...mounts],
  })
  const homeMount = { name: CLAIM_VOLUME, mountPath: `${CLAIM_ROOT}/${CLAIM.home}`, subPath: homeFolder(plan) }
  const imagePullPolicy = main.attributes?.[ATTRIBUTES.containerOverrides]?.imagePullPolicy
  const copyHome = copier('home', main.container.image, [plan.user.home, main.container.image], [homeMount])
  const steps = [
    workspaceClass.trust && copier('trust', workspaceClass.trust.image, [workspaceClass.trust.path]),
    needsSourcesFirst(plan) && { ...base, name: 'leasehold-clone', args: ['clone'] },
    editor?.image && editor.path && copier('editor', editor.image, [editor.path]),
    (editor || plan.attributes[ATTRIBUTES.user]) && (imagePullPolicy ? { ...copyHome, imagePullPolicy } : copyHome),
  ].filter((step): step is Container => Boolean(step))
  const preparation = steps.length > 0 ? [{ ...base, name: 'leasehold-tools', args: ['prepare'] }, ...steps] : []
  return {
    agent: {
      name: AGENT_CONTAINER,
      ...base,
      // Linux lets a process see the terminals of those with no more capabilities than it has itself.
      ...(workspaceClass.user.uid === 0 && { securityContext: { allowPrivilegeEscalation: false } }),
      // The kubelet starts the next container only when this hook ends. That orders them without an init container.
      lifecycle: { postStart: { exec: { command: ['await-prepared'] } } },
      readinessProbe: { httpGet: { port: AGENT_PORT }, periodSeconds: 1, failureThreshold: 30 },
    },
    preparation: preparation.map((step) => ({ ...step, terminationMessagePolicy: 'FallbackToLogsOnError' })),
  }
}
