import type { ClassSpec, WorkspaceStatus } from '../../../hooks/workspace/index.ts'
import { findCondition } from '../../sdk/conditions.ts'
import { action, relativeTime } from '../pages/forms.ts'
import { type Content, type Html, html } from '../pages/html.ts'
import type { Summary } from './catalogue.ts'
import { pathTo } from './paths.ts'

const TONES: Record<string, string> = { Running: 'good', Failed: 'bad', Stopped: '' }
const STOPPED_BY: Record<string, string> = {
  Idle: 'because it was idle',
  MaxRunTime: 'at its maximum run time',
  Scheduled: 'by its schedule',
}

export interface CardFacts {
  username: string
  classSpec?: ClassSpec
  /** Why the cluster refused its pod. */
  refusal?: string
  now: number
}

const parted = (parts: Content[]) => parts.filter(Boolean).map((part, index) => html`${index > 0 && ' · '}${part}`)

function nextStopOf({ at, reason }: NonNullable<WorkspaceStatus['nextStop']>, now: number): Html {
  const when = Date.parse(at) > now && relativeTime(at, now)
  if (reason === 'Idle') return html`Stops ${when || 'now'} unless it is used`
  return html`Stops ${when || 'once it is quiet,'} ${STOPPED_BY[reason]}`
}

function timesOf(status: Partial<WorkspaceStatus>, { classSpec, now }: CardFacts): Content[] {
  const { phase, since, nextStop, nextStart, lastStop } = status
  const when = (time: string) => relativeTime(time, now)
  const idle = phase === 'Running' && nextStop?.reason !== 'Idle' && classSpec?.idle.seconds
  return [
    phase === 'Running' && since && html`Started ${when(since)}`,
    phase === 'Stopped' && lastStop && html`Stopped ${when(lastStop.at)} ${STOPPED_BY[lastStop.reason]}`,
    nextStop && nextStopOf(nextStop, now),
    idle ? `Stops after ${Math.ceil(idle / 60)} min without use` : undefined,
    nextStart && html`Starts ${when(nextStart)}`,
  ]
}

function notesOf({ metadata, status }: Summary, { refusal, now }: CardFacts): Content {
  const { phase, problems = [], warnings = [], pruneAfter, restartPending } = status ?? {}
  const stalled = findCondition(status, 'Stalled')
  const message = refusal ?? (stalled ?? findCondition(status, 'Ready'))?.message
  const failed = Boolean(stalled || refusal) || phase === 'Failed'
  const shown = failed || phase === 'Starting' || phase === 'Stopping'
  const trouble = problems.map(
    (
      problem,
      index,
    ) => html`${!(shown && problem.message === message) && html`<p class="note warning">${problem.message}</p>`}
      ${problem.output && html`<details id="${metadata.uid}-${index}"><summary>Last output</summary><pre>${problem.output}</pre></details>`}`,
  )
  return html`${shown && message && html`<p class="${failed ? 'note bad' : 'soft'}">${message}</p>`}${trouble}
    ${pruneAfter && html`<p class="note warning">Unused: it will be deleted ${Date.parse(pruneAfter) > now ? relativeTime(pruneAfter, now) : 'soon'} unless you start it.</p>`}
    ${restartPending && html`<p class="note warning">A change waits for a restart.</p>`}
    ${warnings.length > 0 && html`<details id="${metadata.uid}-warnings"><summary>Warnings</summary><pre>${warnings.join('\n')}</pre></details>`}`
}

function actionsOf({ metadata, spec, status }: Summary, state: string, { classSpec }: CardFacts): Content {
  if (state === 'Deleting') return undefined
  const { name, uid } = metadata
  const editor = spec.editor ? classSpec?.editors.find((each) => each.name === spec.editor) : classSpec?.editors[0]
  const button = (verb: string, label: string) => action(pathTo(metadata, verb), label, name, { uid })
  const atRest = state === 'Stopped' || state === 'Stopping'
  const needsRestart = !atRest && (state === 'Failed' || status?.restartPending || status?.problems?.length)
  return html`<div class="actions">
    ${editor?.command && html`<a class="button primary" href="${pathTo(metadata, 'open')}" aria-label="Open ${name}">Open</a>`}
    ${atRest ? button('start', 'Start') : button('stop', 'Stop')}${needsRestart ? button('restart', 'Restart') : undefined}
    <a class="button quiet" href="${pathTo(metadata, 'delete')}" aria-label="Delete ${name}">Delete</a></div>`
}

export function card(summary: Summary, facts: CardFacts): Html {
  const { metadata, spec, status, repository, pending } = summary
  const stillRuns = pending === 'Starting' && status?.phase === 'Running'
  const state = (!stillRuns && pending) || status?.phase || 'Starting'
  const others = spec.owner === facts.username ? spec.sharedWith?.map(({ name }) => name).join(', ') : undefined
  const about = [
    repository,
    metadata.namespace,
    status?.size,
    others ? `shared with ${others}` : spec.owner !== facts.username && spec.owner,
  ]
  const endpoints = (status?.endpoints ?? [])
    .filter(({ protocol }) => !protocol)
    .map(({ name, port }) => html`<a href="${pathTo(metadata, 'open', { port })}">${name}:${port}</a>`)
  return html`<li class="card" id="${metadata.uid}">
    <div class="row"><h3>${metadata.name}</h3><span class="state ${TONES[state] ?? 'busy'}">${state}</span>${actionsOf(summary, state, facts)}</div>
    <p class="soft">${parted(about)}<br>${parted(timesOf(status ?? {}, facts))}</p>
    ${endpoints.length > 0 && html`<p>${parted(endpoints)}</p>`}${notesOf(summary, facts)}</li>`
}
