import { controllerName, INSTANCE_LABEL } from '../../../manifests/instance.ts'
import { describe, findCondition, type Hook, type KubeObject, listSome, type Resource } from '../../../sdk/index.ts'
import { Event, isRecurring, isTelling, LONGEST_RETRY_MS } from '../../sync-error.ts'
import { groupBy } from '../../tenants/collections.ts'
import { listIfServed } from '../kinds.ts'
import { type Finding, orOk } from './finding.ts'
import type { Survey } from './survey.ts'

type Parent = Resource<unknown, { observedGeneration: number }>

interface Trouble extends Omit<Finding, 'fix'> {
  /** Parents with the same one are reported together. */
  kind: string
  fix?: string
}

function lastEdit({ metadata }: KubeObject): string | undefined {
  const edits = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => fieldsV1 && 'f:spec' in fieldsV1)
  return [metadata.creationTimestamp, ...edits.map(({ time }) => time)].sort().findLast(Boolean)
}

function troubleOf(survey: Survey, hook: Hook, parent: Parent, error: Event | undefined): Trouble | undefined {
  const isOverdue = (since = '') => survey.now.getTime() - Date.parse(since) > survey.patienceMs
  const { labels, deletionTimestamp, finalizers, generation } = parent.metadata
  const ready = findCondition(parent.status, 'Ready')
  const cause = error?.message ?? ready?.message ?? ''
  const hasCanary = survey.controllers.some(({ metadata }) => metadata.name === controllerName(hook, 'canary'))
  if (labels?.[INSTANCE_LABEL] === 'canary' && !hasCanary) {
    const fix = `install the canary, or remove the label ${INSTANCE_LABEL}`
    return { level: 'fault', kind: 'labelled for a canary that is not installed', message: '', fix }
  }
  if (deletionTimestamp) {
    const message = `${cause} (finalizers: ${finalizers?.join(', ')})`
    return isOverdue(deletionTimestamp) ? { level: 'fault', kind: 'stuck in deletion', message } : undefined
  }
  if (parent.status?.observedGeneration !== generation && isOverdue(lastEdit(parent))) {
    const fix = 'mend the faults above first: Metacontroller or the hook server is not serving it'
    return { level: 'fault', kind: 'not synced since the last edit', message: error?.message ?? '', fix }
  }
  if (findCondition(parent.status, 'Stalled')) {
    return { level: 'fault', kind: `stalled (${ready?.reason})`, message: ready?.message ?? '' }
  }
  if (isOverdue(findCondition(parent.status, 'Reconciling')?.lastTransitionTime)) {
    return { level: 'fault', kind: `still waiting (${ready?.reason})`, message: cause }
  }
  // Status can say Ready while every sync fails.
  const isRepeating = error && isRecurring(error, survey.now)
  return isRepeating ? { level: 'warning', kind: 'failing to sync', message: cause } : undefined
}

export async function parents(survey: Survey): Promise<Finding[]> {
  const { client, enabled, now } = survey
  const events = await client.list(Event, { fieldSelector: 'reason=SyncError' })
  const recent = events
    .filter((event) => isTelling(event) && now.getTime() - Date.parse(event.lastTimestamp ?? '') < LONGEST_RETRY_MS)
    .sort((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''))
  const errors = new Map(recent.map((event) => [event.involvedObject.uid, event]))
  const findings: Finding[] = []
  let count = 0
  for (const hook of enabled) {
    const all = (await listIfServed(client, hook.parent)) as Parent[]
    count += all.length
    const troubled = all.flatMap((parent) => {
      const trouble = troubleOf(survey, hook, parent, errors.get(parent.metadata.uid))
      return trouble ? { parent, ...trouble } : []
    })
    for (const group of groupBy(troubled, ({ kind }) => kind).values()) {
      const { parent, level, kind, message, fix } = group[0] as (typeof group)[number]
      const { name, namespace } = parent.metadata
      findings.push({
        level,
        message: `${listSome(group.map((each) => describe(each.parent)))}: ${kind}${message && `: ${message}`}`,
        fix:
          fix ??
          `mend that cause; for more, run: leasehold describe ${parent.kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`,
      })
    }
  }
  return orOk(findings, `none of ${count} is stuck`)
}
