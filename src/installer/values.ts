import { checkSettable } from '../../hooks/addon/index.ts'
import { fetchChart } from './chart.ts'
import type { Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import { type RenderRequest, renderChart } from './render.ts'
import { decoded, HIDDEN, Secret } from './secrets.ts'
import type { Session } from './session.ts'
import type { Subject } from './subjects.ts'

const nested = (path: string, value: unknown) =>
  path.split('.').reduceRight((inner, key) => ({ [key]: inner }), value) as object

/** Also teaches the session every Secret of the namespace, since a chart can look any of them up. */
export async function secretValues({ client, secrets }: Session, { holder, release: { namespace } }: Subject) {
  const stored = await client.list(Secret, { namespace, labelSelector: 'owner!=helm,!leasehold.dev/plan-of' })
  for (const secret of stored) secrets.addAllOf(secret, 8)
  return (holder.spec.valuesFrom ?? []).map(({ secret, key, path }) => {
    const value = stored.find(({ metadata }) => metadata.name === secret)?.data?.[key]
    if (typeof value !== 'string')
      throw new Refusal('SecretNotFound', `spec.valuesFrom needs the key ${key} of Secret ${namespace}/${secret}`)
    secrets.add(decoded(value))
    return { path, value: decoded(value) }
  })
}

/** Downloads and renders a subject's chart with all its values. `given` are those that came from Secrets. */
export async function renderSubject(
  session: Session,
  subject: Subject,
  options: Pick<RenderRequest, 'isUpgrade' | 'imagined'>,
): Promise<{ rendered: Manifest[]; given: string[] }> {
  const { holder, entry, release } = subject
  checkSettable(holder, entry)
  const secret = await secretValues(session, subject)
  const request = {
    archive: await fetchChart(session, entry),
    name: release.name,
    namespace: release.namespace,
    ...options,
  }
  const render = (last: object[]) =>
    renderChart(session.helm, { ...request, values: [entry.values ?? {}, holder.spec.values ?? {}, ...last] })
  try {
    return {
      rendered: await render(secret.map(({ path, value }) => nested(path, value))),
      given: secret.map(({ value }) => value),
    }
  } catch (error) {
    if (secret.length === 0 || !(error instanceof Refusal)) throw error
    // A chart can put a value in its error in any form. The error of a run that never saw the values is safe to show.
    await render(secret.map(({ path }) => nested(path, HIDDEN)))
    throw new Refusal(
      'ChartInvalid',
      'the chart does not render with the values of spec.valuesFrom; its reason is withheld, since it may quote them',
    )
  }
}
