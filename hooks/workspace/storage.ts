import { canonicalQuantity, digest, type PersistentVolumeClaim, Stall, sumQuantities } from 'leasehold/sdk'
import { DEVFILE_PATH } from './devfile/faults.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import { ANNOTATIONS, parseRecord } from './lifecycle.ts'
import type { Plan } from './plan.ts'
import { REPOSITORIES, repositoriesIn, repositoriesOf } from './repositories.ts'
import { largest } from './sizes.ts'
import { hiddenBy, type View, viewOf } from './view.ts'

/** On a Workspace: the code from a `WouldHideFiles` message. It allows that one change. */
export const HIDE_FILES = 'leasehold.dev/hide-files'
const MOST_NAMED = 3
const MOST_REPOSITORIES = 1024

/** What a workspace asks of its claim. */
export interface Storage {
  size: string
  view: View
  repositories: Record<string, string>
  /** Its `HIDE_FILES` annotation. */
  consent: string | undefined
  workspace: string
}

export function storageOf(plan: Plan): Storage {
  const { volumes, attributes, workspace } = plan
  const declared = sumQuantities([...volumes.values()].map(({ size = 0, ephemeral }) => (ephemeral ? 0 : size)))
  const size = largest(declared, workspace.spec.storage, attributes[ATTRIBUTES.hostRequirements]?.storage)
  return {
    size: canonicalQuantity(size),
    view: viewOf(plan),
    repositories: repositoriesIn(plan.projects),
    consent: workspace.metadata.annotations?.[HIDE_FILES],
    workspace: workspace.metadata.name,
  }
}

function recordedView({ metadata }: PersistentVolumeClaim): View {
  const entries = Object.entries(parseRecord(metadata.annotations?.[ANNOTATIONS.volumes]) ?? {})
  return Object.fromEntries(entries.map(([place, folder]) => [place, typeof folder === 'string' ? folder : null]))
}

/** Throws a Stall when files that the claim may hold would seem to be gone. */
export function refuseHiding(claim: PersistentVolumeClaim, { view, consent, workspace }: Storage): void {
  const hidden = hiddenBy(recordedView(claim), view)
  if (hidden.length === 0) return
  const code = digest(hidden, 8)
  if (consent === code) return
  const places = hidden.slice(0, MOST_NAMED).map(({ place }) => place.replace(/^home\b(?=\/|$)/, '~'))
  const more = hidden.length > MOST_NAMED ? ` and ${hidden.length - MOST_NAMED} more` : ''
  const command = `kubectl annotate --overwrite -n ${claim.metadata.namespace} workspace ${workspace} ${HIDE_FILES}=${code}`
  throw new Stall(
    'WouldHideFiles',
    `this change would hide any files in ${places.join(', ')}${more}; undo it, or copy what you need and run: ${command}`,
    DEVFILE_PATH,
  )
}

const unlessEmpty = (entries: [string, unknown][]) =>
  entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : undefined

/** The claim's annotations about what it holds. An undefined one is removed. */
export function storageNotes(wanted: Storage, observed?: PersistentVolumeClaim): Record<string, string | undefined> {
  const repositories = { ...(observed && repositoriesOf(observed)), ...wanted.repositories }
  return {
    [ANNOTATIONS.volumes]: unlessEmpty(Object.entries(wanted.view)),
    [REPOSITORIES]: unlessEmpty(Object.entries(repositories).slice(-MOST_REPOSITORIES)),
  }
}
