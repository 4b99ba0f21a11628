import { Type } from '@sinclair/typebox'
import { Value } from '@sinclair/typebox/value'
import { Addon, type AnyAddon, ClusterAddon, Package } from '../../hooks/addon/index.ts'
import { kubeRelease } from '../../hooks/addon/resolve/index.ts'
import { checkUpgrade, type UpgradeVerdict } from '../client/addons/upgrade-check.ts'
import { ignoring } from '../client/errors.ts'
import { findFiles, readDocuments } from '../files/index.ts'
import { Crd, checkCrds, howToAccept } from '../installer/crd-safety/index.ts'
import { isRecord } from '../sdk/validation.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { formatTable } from './table.ts'
import { counted, failOn, printData, say } from './tenant-output.ts'

function verdictRow(each: UpgradeVerdict): string[] {
  const { namespace = '(cluster)', name, version, supports = '-', verdict, advice = '' } = each
  return [namespace, name, `${each.package} ${version}`, supports, verdict, advice]
}

export async function check(options: ClusterOptions & { kubeVersion: string }): Promise<void> {
  const { client } = await connect(options)
  const { namespace, kubeVersion: to } = options
  const [{ gitVersion }, packages, addons, clusterAddons = []] = await Promise.all([
    client.request<{ gitVersion: string }>({ path: '/version' }),
    client.list(Package),
    client.list(Addon, { namespace }) as Promise<AnyAddon[]>,
    // A tenant cannot read them, and asks only about its own.
    (client.list(ClusterAddon) as Promise<AnyAddon[]>).catch((error) =>
      namespace ? ignoring(403)(error) : Promise.reject(error),
    ),
  ])
  const from = kubeRelease(gitVersion) ?? to
  const all = checkUpgrade({ packages, addons, clusterAddons, from, to })
  const verdicts = all.filter((verdict) => !namespace || verdict.namespace)
  const [blocking, unknown] = ['blocks', 'unknown'].map((wanted) =>
    verdicts.filter(({ verdict }) => verdict === wanted),
  )
  const rows = [...(blocking ?? []), ...(unknown ?? [])].map(verdictRow)
  if (options.output) printData({ from, to, items: verdicts }, options.output)
  else if (rows.length > 0)
    say(formatTable([['NAMESPACE', 'NAME', 'INSTALLED', 'SUPPORTS', 'VERDICT', 'NEXT'], ...rows]))
  if (blocking?.length) throw new Error(`${counted(blocking.length, 'add-on')} would block Kubernetes ${to}`)
  const doubt = unknown?.length ? `, of which ${unknown.length} unknown` : ''
  console.error(`No add-on blocks Kubernetes ${to} (${verdicts.length} checked${doubt}).`)
}

const Text = Type.String({ minLength: 1 })
const CrdOutline = Type.Object({
  apiVersion: Type.Literal(Crd.apiVersion),
  metadata: Type.Object({ name: Text }),
  spec: Type.Object({
    group: Text,
    scope: Text,
    names: Type.Object({ kind: Text, plural: Text }),
    versions: Type.Array(Type.Object({ name: Text, schema: Type.Object({ openAPIV3Schema: Type.Object({}) }) })),
  }),
})

async function readCrds(paths: string[]): Promise<Crd[]> {
  const files = (await Promise.all(paths.map(findFiles))).flat()
  const documents = (await Promise.all(files.map(readDocuments))).flat()
  const crds = documents.filter(({ value }) => isRecord(value) && value.kind === Crd.kind)
  if (crds.length === 0) throw new Error(`there is no ${Crd.kind} in ${paths.join(', ')}`)
  return crds.map(({ value, error }) => {
    const fault = Value.Errors(CrdOutline, value).First()
    const path = fault?.path.split('/').slice(1) ?? []
    if (fault) throw error(path, `${path.join('.')}: ${fault.message.toLowerCase()}`)
    return value as Crd
  })
}

export async function checkCrdFiles(paths: string[], options: ClusterOptions & { accept?: string[] }): Promise<void> {
  const crds = await readCrds(paths)
  const findings = await checkCrds((await connect(options)).client, crds, options.accept)
  const rows = findings.map(({ verdict, check, message }) => [verdict, check, message])
  if (options.output) printData({ items: findings }, options.output)
  else if (rows.length > 0) say(formatTable([['VERDICT', 'CHECK', 'FINDING'], ...rows]))
  const refused = findings.filter(({ verdict }) => verdict === 'refused')
  if (refused.length === 0) return console.error(`${counted(crds.length, 'CRD')} can be applied.`)
  const way = refused.every(({ id }) => id)
    ? howToAccept(refused)
    : 'It would lose or strand data, so it cannot be accepted.'
  failOn([`The upgrade would be refused. ${way}`])
}
