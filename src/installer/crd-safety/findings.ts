import { digest } from '../../sdk/names.ts'
import type { Change, Finding } from './types.ts'

const LONGEST = 400
const MOST_TOLD = 3
const GRAVEST_FIRST = ['fatal', 'breaking', 'harmless']

/** The id covers the changes themselves, so one that is left in Git accepts nothing in a later upgrade. */
export function findingsOf(crd: string, changes: readonly Change[], accepted: readonly string[] = []): Finding[] {
  const sentence = ({ version, path, what }: Change) =>
    [crd, version, path !== '.' && path, what.replace(/\s*\n\s*/g, ' ')].filter(Boolean).join(' ')
  const breaking = changes.filter(({ severity }) => severity === 'breaking')
  const id = `${crd}:${digest(breaking.map(sentence).sort(), 12)}`
  const verdicts = {
    fatal: 'refused',
    breaking: accepted.includes(id) ? 'accepted' : 'refused',
    harmless: 'noted',
  } as const
  return GRAVEST_FIRST.flatMap((level) => changes.filter(({ severity }) => severity === level)).map((change) => {
    const { check, severity } = change
    const text = sentence(change)
    const message = text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text
    return { id: severity === 'breaking' ? id : '', crd, check, message, verdict: verdicts[severity] }
  })
}

/** Why an upgrade is refused, short enough for a status, or nothing if it is not. */
export function refusalOf(findings: readonly Finding[]): string | undefined {
  const refused = findings.filter(({ verdict }) => verdict === 'refused')
  if (refused.length === 0) return undefined
  const fatal = refused.filter(({ id }) => !id)
  const told = (fatal.length > 0 ? fatal : refused).slice(0, MOST_TOLD).map(({ message }) => message)
  const rest = refused.length - told.length
  if (rest > 0) told.push(`and ${rest} more, which \`leasehold addon check-crds\` lists`)
  return fatal.length > 0 ? told.join('; ') : `${told.join('; ')}. ${howToAccept(refused)}`
}

export function howToAccept(refused: readonly Finding[]): string {
  const ids = [...new Set(refused.map(({ id }) => id))]
  return `Existing objects stay valid. To go ahead, add to spec.acceptCrdChanges: ${ids.join(', ')}`
}
