import { reader, type Static, Type } from 'leasehold/sdk'
import { Release } from './package.ts'
import type { Plan } from './plan.ts'

// A Job is told its task in one variable, which nobody can change, and answers in an annotation on itself.

export const TASK_VARIABLE = 'LEASEHOLD_TASK'
export const JOB_VARIABLE = 'LEASEHOLD_JOB'
export const RESULT_ANNOTATION = 'leasehold.dev/result'
/** What a running Job waits for. */
export const PROGRESS_ANNOTATION = 'leasehold.dev/progress'

/** One release to install or change. */
export interface Move {
  package: string
  version: string
  /** Of its add-on. */
  name: string
  inputs: string
}

/** It holds no chart and no values: the installer reads those from the objects that people wrote. */
export type Task = { addon: { name: string; namespace?: string; uid: string }; key: string } & (
  | { step: 'prepare' | 'probe' }
  | { step: 'plan'; moves: Move[]; uses: Plan['uses'] }
  | { step: 'apply'; digest: string; seal: string }
  | { step: 'uninstall' }
)

const text = (maxLength: number) => Type.String({ maxLength })

const Revision = Type.Object({ version: Release.properties.version, inputs: text(64), plan: Type.Optional(text(71)) })

const Result = Type.Object({
  failure: Type.Optional(
    Type.Object({
      reason: Type.String({ pattern: '^[A-Z][A-Za-z]{0,63}$' }),
      message: text(1024),
      /** Trying the same again would only repeat the harm. */
      final: Type.Optional(Type.Boolean()),
    }),
  ),
  plan: Type.Optional(
    Type.Object({ digest: Type.String({ pattern: '^sha256:[0-9a-f]{64}$' }), summary: text(1024), seal: text(64) }),
  ),
  /** The add-on's release is what the task asked for. */
  installed: Type.Optional(Revision),
  /** The add-on's release as a plan found it, whatever the task asked for. */
  found: Type.Optional(Revision),
  /** Where the release is, or would be. */
  namespace: Type.Optional(text(63)),
  cluster: Type.Optional(Type.Object({ version: text(64), apis: Type.Array(text(400), { maxItems: 1024 }) })),
})
export type Result = Static<typeof Result>

const read = reader(Result, 'InvalidResult', [])

/** A tenant can forge one, so it may say only what the tenant could have brought about with Helm. */
export function parseResult(annotation: string | undefined): Result | undefined {
  try {
    return read(JSON.parse(annotation ?? ''))
  } catch {
    return undefined
  }
}
