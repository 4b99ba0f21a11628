import { ATTRIBUTES } from '../../../../hooks/workspace/index.ts'
import { isRecord } from '../../../sdk/validation.ts'
import type { Part } from '../devfile/read.ts'
import type { Field } from '../field.ts'
import { labeller } from '../names.ts'
import { madeFrom } from '../origins.ts'
import { asShellWord } from './container-variables.ts'

/** In the order in which they run. The first three run once in a workspace's life. */
export const LIFECYCLE = {
  onCreateCommand: { id: 'on-create', once: true },
  updateContentCommand: { id: 'update-content', once: true },
  postCreateCommand: { id: 'post-create', once: true },
  postStartCommand: { id: 'post-start', once: false },
  postAttachCommand: { id: 'post-attach', once: false },
}

/** Text goes to a shell. A list is a program and its arguments, which no shell may read. */
function commandLine(field: Field): string {
  if (!Array.isArray(field.value)) return field.optionalText()?.trim() ?? ''
  return field.items().map(asShellWord).join(' ')
}

/** The lifecycle commands as devfile commands, and the ids to run at each start. */
export function lifecycleCommands(config: Field, component: string): { commands: Part[]; postStart: string[] } {
  const label = labeller(Object.values(LIFECYCLE).map(({ id }) => id))
  const exec = (id: string, field: Field): Part[] => {
    const line = commandLine(field)
    return line ? [madeFrom(field, { id, exec: { component, commandLine: line } })] : []
  }
  const commands: Part[] = []
  const postStart: string[] = []
  for (const [key, { id, once }] of Object.entries(LIFECYCLE)) {
    const field = config.get(key)
    const named = isRecord(field.value) ? field.entries() : undefined
    const steps = named?.flatMap(([name, step]) => exec(label(`${id}-${name}`), step)) ?? []
    const composite = { id, composite: { parallel: true, commands: steps.map((step) => step.id) } }
    const [whole] = named ? (steps.length > 0 ? [madeFrom<Part>(field, composite)] : []) : exec(id, field)
    if (!whole) continue
    if (once) whole.attributes = { [ATTRIBUTES.once]: true }
    commands.push(...steps, whole)
    postStart.push(id)
  }
  return { commands, postStart }
}
