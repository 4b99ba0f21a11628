import type { ExecCommand } from '../layout.ts'
import type { Commands } from './commands.ts'
import type { Devfile, DevfileCommand } from './schema.ts'

export interface Events {
  /** One init container each. Without a script, it runs as its component says. */
  preStart: { container: string; script?: string }[]
  postStart: string[]
  preStop: ExecCommand[]
}

/** Sorts a devfile's events into what a pod can honour, and warnings for the rest. */
export function readEvents(devfile: Devfile, commands: Commands, warnings: string[]): Events {
  const containers = new Set(devfile.components?.filter(({ container }) => container).map(({ name }) => name))
  const skip = (event: string, id: string): [] => {
    warnings.push(`events.${event}: the command "${id}" is not run, because a pod cannot do that at this event`)
    return []
  }
  const execOf = ({ id, exec }: DevfileCommand) => exec && (commands.runnable.get(id) as ExecCommand)
  const preStart = commands.leavesOfEvent('preStart').flatMap((command) => {
    const target = command.apply?.component
    if (target !== undefined && containers.has(target)) return { container: target }
    return execOf(command) ?? skip('preStart', command.id)
  })
  commands.leavesOfEvent('postStart')
  const postStart = (devfile.events?.postStart ?? []).flatMap((id) =>
    commands.runnable.has(id) ? id : skip('postStart', id),
  )
  const preStop = commands.leavesOfEvent('preStop').flatMap((command) => execOf(command) ?? skip('preStop', command.id))
  for (const { id } of commands.leavesOfEvent('postStop')) skip('postStop', id)
  return { preStart, postStart, preStop }
}
