import type { FieldPath } from 'leasehold/sdk'
import { type Command, type ExecCommand, SESSION_ENV, shellExpand } from '../layout.ts'
import { PROJECTS_VOLUME } from './components.ts'
import { invalid, onceEach, typeOf } from './faults.ts'
import { ATTRIBUTES, type Component, type Devfile, type DevfileCommand } from './schema.ts'

const TYPES = ['exec', 'composite', 'apply', 'vscodeTask', 'vscodeLaunch', 'custom'] as const
/** Composites that name each other twice over would otherwise double in size at each level. */
const MOST_STEPS = 256
export const SHELL_NAME = /^[A-Za-z_]\w*$/

type Exec = NonNullable<DevfileCommand['exec']>

function scriptOf({ commandLine, workingDir, env = [] }: Exec): string {
  const exports = env.map(({ name, value = '' }) => `export ${name}=${shellExpand(String(value))}`)
  // The default folder is missing when its clone has failed, and that need not stop a command.
  const enter = workingDir ? `cd ${shellExpand(workingDir)} || exit` : 'cd "$PROJECT_SOURCE" 2>/dev/null'
  return [...exports, enter, String(commandLine).replaceAll('\r\n', '\n')].join('\n')
}

/** Runs a script as an editor's terminal would, in a pod with or without an agent. */
export function shellArgv(script: string): string[] {
  return ['/bin/sh', '-c', `[ ! -r ${SESSION_ENV} ] || . ${SESSION_ENV}\n${script}`]
}

function checkTarget({ exec, apply }: DevfileCommand, components: Map<string, Component>, at: FieldPath): void {
  const missing = exec ? !components.get(exec.component)?.container : apply && !components.has(apply.component)
  if (missing)
    throw invalid(`there is no ${exec ? 'container' : 'component'} "${(exec ?? apply)?.component}"`, [
      ...at,
      'component',
    ])
  const unusable = exec?.env?.findIndex(({ name }) => !SHELL_NAME.test(name)) ?? -1
  if (unusable >= 0) throw invalid('is not a name that a shell can set', [...at, 'env', unusable, 'name'])
}

/** A devfile's commands, with every reference checked. */
export class Commands {
  /** The exec commands, and the composites made only of them. */
  readonly runnable = new Map<string, Command>()
  readonly #given = new Map<string, { command: DevfileCommand; at: FieldPath }>()
  readonly #leaves = new Map<string, DevfileCommand[] | 'visiting'>()
  readonly #devfile: Devfile

  constructor(devfile: Devfile) {
    this.#devfile = devfile
    const claimId = onceEach('the id')
    const components = new Map(devfile.components?.map((component) => [component.name, component]))
    for (const [index, command] of (devfile.commands ?? []).entries()) {
      const at = ['commands', index]
      const type = typeOf(command, TYPES, at)
      claimId(command.id, [...at, 'id'])
      this.#given.set(command.id, { command, at })
      checkTarget(command, components, [...at, type])
    }
    for (const { command, at } of this.#given.values()) {
      if (this.#leavesOf(command.id, at).every(({ exec }) => exec)) this.runnable.set(command.id, compiled(command))
    }
    this.#settleOnce(components)
  }

  /** The agent tells a `once` command by its scripts, so they name their image. Ephemeral projects are new each time. */
  #settleOnce(components: Map<string, Component>): void {
    const once = [...this.runnable.values()].filter((command) => command.once)
    if (components.get(PROJECTS_VOLUME)?.volume?.ephemeral) for (const command of once) command.once = undefined
    for (const { id } of new Set(once.flatMap((command) => this.#leavesOf(command.id, [])))) {
      const leaf = this.runnable.get(id) as ExecCommand
      leaf.script = `# ${components.get(leaf.container)?.container?.image}\n${leaf.script}`
    }
  }

  /** The commands that an event runs, in order, with composites opened up. */
  leavesOfEvent(event: keyof NonNullable<Devfile['events']>): DevfileCommand[] {
    return this.#leavesOfAll(this.#devfile.events?.[event], ['events', event])
  }

  #leavesOfAll(ids: string[] = [], at: FieldPath): DevfileCommand[] {
    const leaves = ids.flatMap((id, index) => this.#leavesOf(id, [...at, index]))
    if (leaves.length > MOST_STEPS) throw invalid(`comes to more than ${MOST_STEPS} commands`, at)
    return leaves
  }

  #leavesOf(id: string, from: FieldPath): DevfileCommand[] {
    const { command, at } = this.#given.get(id) ?? {}
    if (!command || !at) throw invalid(`there is no command "${id}"`, from)
    if (!command.composite) return [command]
    let leaves = this.#leaves.get(id)
    if (leaves === 'visiting') throw invalid(`the command "${id}" includes itself`, from)
    if (!leaves) {
      this.#leaves.set(id, 'visiting')
      const inner = this.#leavesOfAll(command.composite.commands, [...at, 'composite', 'commands'])
      if (inner.length === 0) throw invalid('needs at least one command', [...at, 'composite', 'commands'])
      leaves = inner
      this.#leaves.set(id, leaves)
    }
    return leaves
  }
}

function compiled({ id, exec, composite, attributes }: DevfileCommand): Command {
  const { label, group } = exec ?? composite ?? {}
  const common = { id, label, group, once: attributes?.[ATTRIBUTES.once] }
  if (exec) return { ...common, container: exec.component, script: scriptOf(exec) }
  return { ...common, steps: composite?.commands ?? [], parallel: composite?.parallel }
}
