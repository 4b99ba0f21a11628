import { gunzipSync } from 'node:zlib'
import { Namespace } from 'leasehold/sdk'
import { isClusterWide, sorted } from '../../hooks/addon/index.ts'
import { TENANT_LABEL } from '../../hooks/tenant/labels.ts'
import type { Client } from '../client/client.ts'
import { withLock } from './lock.ts'
import { isSecret, type Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import { jsonLines } from './render.ts'
import { decoded, Secret } from './secrets.ts'
import type { Session } from './session.ts'
import { setClaimsAside } from './volumes.ts'

/** What each revision records of itself, in its chart's annotations. A rollback brings it back with the chart. */
export interface Origin {
  /** Addon or ClusterAddon. */
  kind: string
  package: string
  version: string
  inputs: string
  plan: string
  /** It was rendered with values from Secrets, which may have changed since. */
  valuesFrom?: boolean
}

export interface Revision {
  number: number
  status: string
  origin?: Origin
  objects: Manifest[]
}

export interface ReleaseState {
  last?: Revision
  /** The one in force. */
  good?: Revision
  /** Nothing has been tried since `good`, or it has been undone. */
  intact: boolean
  /** Its objects may hold earlier values of `valuesFrom`. */
  hadSecrets: boolean
}

const ORIGIN_ANNOTATION = 'leasehold.dev/origin'
const MOST_REVISIONS = 5

/** JSON that YAML reads alike, and in which Helm finds no "<no value>" to drop. */
function asLine(object: Manifest): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return JSON.stringify(sorted(object)).replace(/[<\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped)
}

function revisionIn(secret: Manifest): Revision {
  const stored = JSON.parse(gunzipSync(Buffer.from(decoded(secret.data.release), 'base64')).toString())
  const annotation = stored.chart?.metadata?.annotations?.[ORIGIN_ANNOTATION]
  const objects = annotation ? jsonLines<Manifest>(stored.manifest ?? '') : []
  return { number: stored.version, status: stored.info.status, origin: annotation && JSON.parse(annotation), objects }
}

/** Helm acts on what a release's Secrets say, and a tenant could write those. */
async function checkNoTenantOwns(client: Client, name: string): Promise<void> {
  const tenant = (await client.find(Namespace, { name }))?.metadata.labels?.[TENANT_LABEL]
  if (tenant)
    throw new Refusal(
      'NotOurs',
      `namespace ${name} belongs to Tenant ${tenant}, so no ClusterAddon may be installed in it`,
    )
}

/** One add-on's Helm release. */
export class Release {
  readonly name: string
  readonly namespace: string
  /** Of its add-on, if that exists yet. */
  readonly uid?: string
  readonly #package: string
  readonly #session: Session

  constructor(session: Session, ref: { name: string; namespace: string; package: string; uid?: string }) {
    this.name = ref.name
    this.namespace = ref.namespace
    this.uid = ref.uid
    this.#package = ref.package
    this.#session = session
  }

  async state(): Promise<ReleaseState> {
    const { client, addon, secrets } = this.#session
    if (isClusterWide(addon)) await checkNoTenantOwns(client, this.namespace)
    const stored = await client.list(Secret, {
      namespace: this.namespace,
      labelSelector: `owner=helm,name=${this.name}`,
    })
    const revisions = stored.map(revisionIn).sort((a, b) => b.number - a.number)
    const [last] = revisions
    if (last && (last.origin?.kind !== addon.kind || last.origin.package !== this.#package)) {
      throw new Refusal(
        'NotOurs',
        `namespace ${this.namespace} has a Helm release ${this.name} that this add-on did not make`,
      )
    }
    for (const secret of revisions.flatMap(({ objects }) => objects).filter(isSecret)) secrets.addAllOf(secret)
    const first = (status: string) => revisions.find((revision) => revision.status === status)
    return {
      last,
      good: first('deployed') ?? first('superseded'),
      intact: last?.status === 'deployed',
      hadSecrets: revisions.some(({ origin }) => origin?.valuesFrom),
    }
  }

  locked<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.#session, this.name, work)
  }

  /** Whether an installer was cut off, or is at work. A rollback that failed is as far back as it can go. */
  async isUnsettled(): Promise<boolean> {
    const { last, good } = await this.state()
    if (!last || last.status === 'deployed') return false
    return !(last.status === 'failed' && good && good.origin?.plan === last.origin?.plan)
  }

  /** Returns to the revision in force, or to nothing. Hold the lock. */
  async revert({ wait = false } = {}): Promise<void> {
    const { last, good } = await this.state()
    if (!last || last.status === 'deployed') return
    if (!good || last.status === 'uninstalling') return this.remove()
    const flags = [`--history-max=${MOST_REVISIONS}`, '--force-conflicts', ...(wait ? ['--wait'] : [])]
    await this.#helm('rollback', `${good.number}`, ...flags)
  }

  /** Installs exactly these objects, through a chart that has nothing left to render. */
  async install(objects: readonly Manifest[], origin: Origin): Promise<void> {
    const { package: name, version } = origin
    const annotations = { [ORIGIN_ANNOTATION]: JSON.stringify(origin) }
    const chart = await this.#session.helm.folder({
      'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name, version, annotations }),
      'templates/objects.yaml': '{{ .Files.Get "objects.yaml" }}',
      'objects.yaml': objects.map((object) => `---\n${asLine(object)}\n`).join(''),
    })
    const flags = ['--install', '--wait', '--wait-for-jobs', '--force-conflicts', `--history-max=${MOST_REVISIONS}`]
    await this.#helm('upgrade', chart, ...flags)
  }

  /** Uninstalls it, all but its claims. */
  async remove(): Promise<void> {
    const { last, good } = await this.state()
    if (!last) return
    await setClaimsAside(this.#session, this, [...last.objects, ...(good?.objects ?? [])], this.namespace)
    // A chart's hooks for deletion expect a working release, and get one try.
    const hooks = good && last.status !== 'uninstalling'
    await this.#helm('uninstall', '--wait', '--ignore-not-found', ...(hooks ? [] : ['--no-hooks']))
  }

  #helm(command: string, ...args: string[]): Promise<string> {
    const { helm, addon } = this.#session
    return helm.run([
      command,
      this.name,
      ...args,
      `--namespace=${this.namespace}`,
      `--timeout=${addon.spec.timeoutSeconds}s`,
    ])
  }
}
