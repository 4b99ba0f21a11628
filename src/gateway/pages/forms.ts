import { formatAge } from '../../cli/table.ts'
import { Refusal } from '../../server/refusal.ts'
import { type Content, type Html, html } from './html.ts'

export type Fields = Record<string, string | undefined>

const LONGEST = 2000
const LONG_FIELDS = new Map(Object.entries({ devfile: 2 ** 20, sshKey: 2 ** 15, knownHosts: 2 ** 18, token: 2 ** 14 }))

/** A query or a form's body, trimmed. A repeated field is refused, so that every value is text. */
export function fieldsIn(parsed: unknown): Fields {
  const entries = Object.entries(parsed ?? {}).map(([name, value]) => {
    if (typeof value !== 'string') throw new Refusal(400, `The field ${name} is given more than once.`)
    const most = LONG_FIELDS.get(name) ?? LONGEST
    if (value.length > most) throw new Refusal(413, `The field ${name} is longer than ${most} characters.`)
    return [name, value.trim()]
  })
  return Object.fromEntries(entries)
}

export function labelled(label: string, control: Html, hint?: Content): Html {
  return html`<label>${label}${control}${hint && html`<small>${hint}</small>`}</label>`
}

export function input(name: string, value = '', more?: Html): Html {
  return html`<input name="${name}" value="${value}" spellcheck="false" autocapitalize="off" ${more}>`
}

export function select(name: string, choices: readonly (string | [value: string, label: string])[], chosen?: string) {
  const options = choices.map((choice) => {
    const [value, label] = typeof choice === 'string' ? [choice, choice] : choice
    return html`<option value="${value}"${value === chosen && html` selected`}>${label}</option>`
  })
  return html`<select name="${name}">${options}</select>`
}

export function hidden(fields: Fields): Content {
  return Object.entries(fields).map(
    ([name, value]) => value && html`<input type="hidden" name="${name}" value="${value}">`,
  )
}

/** A button that changes something. `about` tells a screen reader which of many it is. */
export function action(path: string, label: string, about: string, fields: Fields = {}): Html {
  return html`<form method="post" action="${path}">${hidden(fields)}<button aria-label="${label} ${about}">${label}</button></form>`
}

export const alert = (message: string | undefined) => message && html`<p class="note bad" role="alert">${message}</p>`

/** `in 5h` or `12m ago`. */
export function relativeTime(time: string, now: number): Html {
  const [then, present] = [new Date(time), new Date(now)]
  const span = then > present ? formatAge(present.toISOString(), then) : formatAge(time, present)
  const about = span.endsWith('s') ? 'a moment' : span
  return html`<time datetime="${time}">${then > present ? `in ${about}` : `${about} ago`}</time>`
}
