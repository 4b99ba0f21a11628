import { Stall } from 'leasehold/sdk'
import type { ClassSpec, Editor } from './class.ts'
import { Commands, SHELL_NAME } from './devfile/commands.ts'
import {
  holdsTools,
  keepsEntrypoint,
  mainOf,
  mountPath,
  type PlacedContainer,
  readComponents,
  type Volume,
} from './devfile/components.ts'
import { type Events, readEvents } from './devfile/events.ts'
import { invalid } from './devfile/faults.ts'
import { readProjects } from './devfile/projects.ts'
import { readDevfile } from './devfile/read.ts'
import { ATTRIBUTES, type Devfile } from './devfile/schema.ts'
import { templateText } from './devworkspace.ts'
import { DEFAULT_USER, type Project } from './layout.ts'
import { checkSchedule } from './schedule.ts'
import type { Workspace } from './schema.ts'
import { type ChosenSize, chooseSize } from './sizes.ts'

/** A workspace's devfile and class, checked and resolved. Every builder works from this. */
export interface Plan {
  workspace: Workspace
  class: ClassSpec
  attributes: NonNullable<Devfile['attributes']>
  /** Every container component, by name. */
  components: Map<string, PlacedContainer>
  /** Those that run for the life of the pod. The main one is first. */
  containers: PlacedContainer[]
  main: PlacedContainer
  /** The main container, and those that hold tools for commands. They share the user's name and home. */
  workedIn: Set<PlacedContainer>
  volumes: Map<string, Volume>
  /** The project that PROJECT_SOURCE names. */
  firstProject: string | undefined
  /** What the agent fetches. */
  projects: Project[]
  commands: Commands
  events: Events
  editor: Editor | undefined
  size: ChosenSize
  user: { name: string; home: string }
  hasAgent: boolean
  /** What /devworkspace-metadata holds. A pod that only waits, with nothing to read it, goes without. */
  metadata: string | undefined
  warnings: string[]
}

function chooseEditor(name: string | undefined, { editors }: ClassSpec): Editor | undefined {
  if (name === undefined) return editors[0]
  const editor = editors.find((candidate) => candidate.name === name)
  if (editor || name === 'none') return editor
  const offered = [...editors.map((candidate) => candidate.name), 'none'].join(', ')
  throw new Stall('EditorNotFound', `the class has no editor "${name}"; it has ${offered}`, ['spec', 'editor'])
}

function chooseUser(asked: string | undefined, main: PlacedContainer, uid: number, warnings: string[]): Plan['user'] {
  if (asked === 'root' && uid !== 0) {
    warnings.push(`runs as "${DEFAULT_USER}", not root: that needs a class with a user namespace`)
  }
  const name = uid === 0 ? 'root' : asked === undefined || asked === 'root' ? DEFAULT_USER : asked
  const usual = uid === 0 ? '/root' : `/home/${name}`
  const index = main.container.env?.findLastIndex((variable) => variable.name === 'HOME') ?? -1
  const given = String(main.container.env?.[index]?.value ?? '')
  const usable = /^\/[^:$\n]+$/.test(given)
  const home = usable ? mountPath(given, [...main.at, 'container', 'env', index, 'value']) : usual
  return { name, home }
}

/** A container that preStart applies is an init container only, unless a command also runs in it. */
function lasting(containers: PlacedContainer[], devfile: Devfile, events: Events): PlacedContainer[] {
  const applied = new Set(events.preStart.filter(({ script }) => !script).map(({ container }) => container))
  const entered = new Set(devfile.commands?.map(({ exec }) => exec?.component))
  return containers.filter(({ name }) => !applied.has(name) || entered.has(name))
}

function toolContainers(containers: PlacedContainer[], devfile: Devfile, uid: number): PlacedContainer[] {
  const entered = new Set(devfile.commands?.map(({ exec }) => exec?.component))
  return containers.filter((component) => {
    const { name, attributes = {} } = component
    const { runAsUser = uid } = attributes[ATTRIBUTES.containerOverrides]?.securityContext ?? {}
    const keeps = attributes[ATTRIBUTES.keepEntrypoint]
    return entered.has(name) && runAsUser === uid && (keeps === undefined ? holdsTools(component) : !keeps)
  })
}

function defaultContainer(image: string, taken: PlacedContainer[]): PlacedContainer {
  const name = taken.some((container) => container.name === 'tools') ? 'leasehold-main' : 'tools'
  return { name, container: { image }, at: [] }
}

/** Throws a Stall that names the first fault. */
export function planOf(workspace: Workspace, workspaceClass: ClassSpec): Plan {
  const warnings: string[] = []
  const { schedule } = workspace.spec
  checkSchedule(schedule, workspaceClass.schedules)
  const watched = workspaceClass.idle.seconds > 0 || schedule?.stop || workspaceClass.schedules.stop
  const devfile = readDevfile(workspace.spec.devfile, warnings)
  const attributes = devfile.attributes ?? {}
  const { containers: all, volumes } = readComponents(devfile, warnings)
  const commands = new Commands(devfile)
  const events = readEvents(devfile, commands, warnings)
  const containers = lasting(all, devfile, events)
  const main = mainOf(containers) ?? defaultContainer(workspaceClass.defaultImage, all)
  const declared = readProjects(devfile)
  const projects = attributes[ATTRIBUTES.projectClone] === 'disable' ? [] : declared
  const editor = chooseEditor(workspace.spec.editor, workspaceClass)
  const unusable = Object.keys(attributes[ATTRIBUTES.sessionEnv] ?? {}).find((name) => !SHELL_NAME.test(name))
  if (unusable) throw invalid('is not a name that a shell can set', ['attributes', ATTRIBUTES.sessionEnv, unusable])
  // The agent makes the files that the main container works on, so the whole pod follows that container's user.
  const { runAsUser: uid = workspaceClass.user.uid } =
    main.attributes?.[ATTRIBUTES.containerOverrides]?.securityContext ?? {}
  const [only, ...others] = all
  const runsProgram = others.length > 0 || (only && keepsEntrypoint(only, true))
  return {
    workspace,
    class: { ...workspaceClass, user: { ...workspaceClass.user, uid } },
    attributes,
    components: new Map([...all, main].map((container) => [container.name, container])),
    containers: [main, ...containers.filter((container) => container !== main)],
    main,
    workedIn: new Set([main, ...toolContainers(containers, devfile, uid)]),
    volumes,
    firstProject: declared[0]?.path,
    projects,
    commands,
    events,
    editor,
    size: chooseSize(workspace, workspaceClass, attributes[ATTRIBUTES.hostRequirements]),
    user: chooseUser(attributes[ATTRIBUTES.user], main, uid, warnings),
    hasAgent: Boolean(editor || projects.length > 0 || events.postStart.length > 0 || workspaceClass.trust || watched),
    metadata: editor || runsProgram || commands.runnable.size > 0 ? templateText(devfile, warnings) : undefined,
    warnings,
  }
}
