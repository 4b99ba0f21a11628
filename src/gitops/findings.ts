import type { FileError, SourceDocument } from '../files/index.ts'
import { StalledDocument } from '../files/render-documents.ts'
import { type FieldPath, Stall } from '../sdk/index.ts'

/** An error would be refused, or would stall. A warning may be meant. A note says what was not checked. */
export type Severity = 'error' | 'warning' | 'note'

export interface Finding {
  severity: Severity
  file: string
  line?: number
  column?: number
  message: string
  reason?: string
}

/** A base that several overlays share has its faults told once. */
export class Findings {
  readonly #all = new Map<string, Finding>()

  add(severity: Severity, error: FileError): void {
    const reason = error instanceof StalledDocument ? error.reason : undefined
    this.#all.set(error.message, { severity, file: error.file, ...error.position, message: error.detail, reason })
  }

  /** About one field of an object. */
  at(severity: Severity, document: SourceDocument, reason: string, detail: string, path: FieldPath = []): void {
    this.add(severity, new StalledDocument(document, new Stall(reason, detail, path)))
  }

  /** A change may well be the one that mends an error, so those of the old files only warn. */
  addOld(old: Findings): void {
    for (const [key, finding] of old.#all) {
      const message = `left out of the old state: ${finding.message}`
      if (finding.severity === 'error') this.#all.set(`old ${key}`, { ...finding, severity: 'warning', message })
    }
  }

  /** By file, then by place. */
  list(): Finding[] {
    const byFile = (a: Finding, b: Finding) => Number(a.file > b.file) - Number(a.file < b.file)
    return [...this.#all.values()].sort(
      (a, b) => byFile(a, b) || (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0),
    )
  }

  count(severity: Severity): number {
    return [...this.#all.values()].filter((finding) => finding.severity === severity).length
  }
}

export function formatFinding({ severity, file, line, column, message }: Finding): string {
  return `${file}${line ? `:${line}:${column}` : ''}: ${severity}: ${message}`
}

export function placeOf(document: SourceDocument, path: FieldPath = []): string {
  const { file, position } = document.error(path, '')
  return `${file}:${position?.line}`
}

export function valueAt(value: unknown, path: FieldPath): unknown {
  return path.reduce((inner, step) => (inner as Record<string, unknown> | null | undefined)?.[step], value)
}
