import { digest, formatPath } from 'leasehold/sdk'
import diff from 'microdiff'
import { type FieldChange, type PlannedObject, sorted } from '../../hooks/addon/index.ts'
import { isSecret, type Manifest } from './manifest.ts'
import { HIDDEN } from './secrets.ts'

const MOST_CHANGES = 100
const LONGEST_VALUE = 200

export interface Discretion {
  hide(text: string): string
  /** The chart was given Secrets' values, and may have reworked them past recognition. */
  hideFreeText: boolean
  /** The older side may hold values that their Secrets no longer have, and that nothing could recognise. */
  hideOld?: boolean
}

const FREE_TEXT = /\b(data|binaryData|env|args|command|annotations)\b/

const shortened = (text?: string) => (text && text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text)

export function changesBetween(
  before: Manifest,
  after: Manifest,
  { hide, hideFreeText, hideOld }: Discretion,
): FieldChange[] {
  const differences = diff(sorted(before) as object as Manifest, sorted(after) as object as Manifest, {
    cyclesFix: false,
  })
  const changes = differences.slice(0, MOST_CHANGES).map((difference): FieldChange => {
    const path = formatPath(difference.path)
    const shown = (value: unknown) => {
      const json = JSON.stringify(value) ?? 'null'
      if (isSecret(after) || (hideFreeText && FREE_TEXT.test(typeof value === 'object' ? path + json : path)))
        return HIDDEN
      return hide(json)
    }
    const to = 'value' in difference ? shown(difference.value) : undefined
    if (!('oldValue' in difference)) return { path, from: undefined, to: shortened(to) }
    // What a Secret's value replaces is most likely an earlier one.
    const from = hideOld || to?.includes(HIDDEN) ? HIDDEN : shown(difference.oldValue)
    return { path, from: shortened(from), to: shortened(to) }
  })
  const more = differences.length - changes.length
  return more > 0 ? [...changes, { path: `(${more} more fields)` }] : changes
}

/** What applying does to the live object, which somebody may have edited. `applied` is the outcome of a dry run. */
export function liveChanges(live: Manifest, applied: Manifest, discretion: Discretion): FieldChange[] {
  const content = ({ status: _, metadata: { name, labels, annotations }, ...rest }: Manifest) => ({
    ...rest,
    metadata: { name, labels, annotations },
  })
  return changesBetween(content(live), content(applied), discretion)
}

export function planned(action: PlannedObject['action'], object: Manifest, changes?: FieldChange[]): PlannedObject {
  const { apiVersion, kind, metadata } = object
  return { action, apiVersion, kind, namespace: metadata.namespace, name: metadata.name, changes }
}

/** Without Secrets' values, which could be guessed from it, and which a chart may draw at random each time. */
export function renderingDigest(objects: readonly Manifest[]): string {
  const masked = objects.map((object) =>
    isSecret(object) ? { ...object, data: Object.keys(object.data).sort() } : object,
  )
  return `sha256:${digest(sorted(masked), 64)}`
}
