import { type Static, Type } from '@sinclair/typebox'
import { OneOf } from './schema.ts'
import { atPath, type FieldPath } from './stall.ts'

export const Condition = Type.Object({
  type: Type.String({ description: '`Ready` is always present; `Reconciling` and `Stalled` only while true.' }),
  status: OneOf(['True', 'False', 'Unknown'], { description: 'Whether the condition holds.' }),
  reason: Type.String({ description: 'A stable CamelCase cause, for programs.' }),
  message: Type.String({ description: 'The cause, for people.' }),
  lastTransitionTime: Type.String({ description: 'When `status` last changed.' }),
  observedGeneration: Type.Optional(Type.Integer({ description: 'The generation that this describes.' })),
})
export type Condition = Static<typeof Condition>

/** Where a parent stands. The SDK turns it into kstatus conditions. */
export interface State {
  type: 'Ready' | 'Reconciling' | 'Stalled' | 'Resting'
  reason: string
  message: string
  /** For a stall, the parent's field at fault. */
  path?: FieldPath
}

/** What each reason means, under the state that it comes with. */
export type Reasons = Partial<Record<State['type'], Record<string, string>>>

export function ready(message = '', reason = 'Ready'): State {
  return { type: 'Ready', reason, message }
}

/** On its way, with no help needed. Name the child that is awaited: a hook never hears that one was refused. */
export function reconciling(reason: string, message: string): State {
  return { type: 'Reconciling', reason, message }
}

/** A person must change something. Children that the hook leaves out are held, not deleted. */
export function stalled(reason: string, message: string, path: FieldPath = []): State {
  return { type: 'Stalled', reason, message, path }
}

/** Not ready, on purpose, as a stopped workspace is. */
export function resting(reason: string, message: string): State {
  return { type: 'Resting', reason, message }
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export function timestamp(time: Date): string {
  return `${time.toISOString().slice(0, 19)}Z`
}

export function findCondition(status: unknown, type: string): Condition | undefined {
  const conditions = (status as { conditions?: unknown } | undefined)?.conditions
  return Array.isArray(conditions) ? conditions.find((condition) => condition?.type === type) : undefined
}

const LONGEST_MESSAGE = 1024

export function conditionsFor(state: State, previousStatus: unknown, generation: number, now: Date): Condition[] {
  const condition = (type: string, status: Condition['status']): Condition => {
    const previous = findCondition(previousStatus, type)
    return {
      type,
      status,
      reason: state.reason,
      message: atPath(state.path ?? [], state.message).slice(0, LONGEST_MESSAGE),
      lastTransitionTime: (previous?.status === status && previous.lastTransitionTime) || timestamp(now),
      observedGeneration: generation,
    }
  }
  if (state.type === 'Ready') return [condition('Ready', 'True')]
  if (state.type === 'Resting') return [condition('Ready', 'False')]
  return [condition('Ready', 'False'), condition(state.type, 'True')]
}
