import type { ClassSpec, Workspace } from '../../../hooks/workspace/index.ts'
import { type Part, partsOf } from '../../client/source/devfile/read.ts'
import { toYaml } from '../../files/write.ts'
import { type Fields, hidden, input, labelled, select } from '../pages/forms.ts'
import { type Html, html } from '../pages/html.ts'
import { pathTo } from './paths.ts'
import { within } from './repository.ts'

interface Findings {
  devfile: Part
  file?: string
  warnings?: string[]
  existing?: Workspace
}

function sourcesOf({ git, zip }: Part): string[] {
  const revision = within(within(git, 'checkoutFrom'), 'revision')
  const places = [...Object.values(within(git, 'remotes') ?? {}), within(zip, 'location')].filter(Boolean)
  return places.map((place) => `${place}${revision ? ` at ${revision}` : ''}`)
}

function rows(term: string, values: unknown[]): Html | false {
  return values.length > 0 && html`<dt>${term}</dt>${values.map((value) => html`<dd>${String(value)}</dd>`)}`
}

/** What a workspace would fetch and run. The form carries the devfile, sealed, so that what is created is what was shown. */
export function confirmation(
  fields: Fields,
  classSpec: ClassSpec,
  { devfile, file, warnings = [], existing }: Findings,
): Html {
  const { url = '', revision = '', config = '', namespace = '', class: className = '' } = fields
  const projects = [...partsOf(devfile.projects), ...partsOf(devfile.dependentProjects)]
  const images = partsOf(devfile.components).flatMap(({ container }) => within(container, 'image') ?? [])
  const atStart = ['preStart', 'postStart'].flatMap((event) => within(devfile.events, event) ?? [])
  const lineOf = (id: unknown) =>
    within(partsOf(devfile.commands).find((command) => command.id === id)?.exec, 'commandLine') ?? id
  const sizes = classSpec.sizes.map(({ name, description }): [string, string] => [
    name,
    description ? `${name}: ${description}` : name,
  ])
  const editors = classSpec.editors.filter(({ command }) => command).map(({ name }) => name)
  const change = new URLSearchParams({ url, revision, config, namespace, class: className, edit: 'yes' })
  return html`${existing && html`<p class="note good">You have a workspace for this repository: <a href="${pathTo(existing.metadata, 'open')}">open ${existing.metadata.name}</a>.</p>`}
    <form class="card" method="post" action="/new">${hidden({ url, revision, config, namespace, class: className, devfile: fields.devfile })}
    <dl>${rows('Clones', projects.flatMap(sourcesOf))}${rows('Configuration', file ? [file] : [])}
      ${rows('Image', images.length > 0 ? images : [classSpec.defaultImage])}${rows('Runs at start', atStart.map(lineOf))}
      ${rows('Namespace', [namespace])}${rows('Class', [className])}</dl>
    <details><summary>The whole devfile</summary><pre>${toYaml(devfile)}</pre></details>
    ${warnings.map((warning) => html`<p class="note warning">${warning}</p>`)}
    <p class="note warning">Its code runs with the Git credentials of ${namespace}. Go on only if you trust its authors.</p>
    <div class="columns">${labelled('Name', input('name', fields.name, html`required`))}
      ${labelled('Size', select('size', [['', 'The first that fits'], ...sizes], fields.size))}
      ${editors.length > 0 && labelled('Editor', select('editor', editors, fields.editor))}</div>
    <div class="actions"><button class="primary">Create and open</button><a class="button" href="/new?${String(change)}">Change</a></div></form>`
}
