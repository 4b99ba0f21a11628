import { describe, type FieldPath, type KubeObject, Stall, type State, stalled } from 'leasehold/sdk'

/**
 * What a sync noticed on its way. A mistake in one field does not stop the rest: otherwise an owner could keep a
 * stricter Tier away from their namespaces by making one.
 */
export class Findings {
  firstStall: State | undefined
  readonly warnings: string[] = []
  readonly awaited: KubeObject[] = []

  stall(reason: string, detail: string, path: FieldPath): void {
    this.firstStall ??= stalled(reason, detail, path)
  }

  /** Runs a check that throws a Stall, and goes on with undefined if it does. */
  attempt<T>(check: () => T): T | undefined {
    try {
      return check()
    } catch (error) {
      if (!(error instanceof Stall)) throw error
      this.stall(error.reason, error.detail, error.path)
      return undefined
    }
  }

  warn(warning: string): void {
    this.warnings.push(warning)
  }

  await(child: KubeObject): void {
    this.awaited.push(child)
  }

  get awaitedNames(): string[] {
    return this.awaited.map(describe)
  }
}
