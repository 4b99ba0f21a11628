import {
  CONTROLLER_UID,
  hold,
  isKind,
  isRecord,
  type Kind,
  type KubeObject,
  LAST_APPLIED,
  ResourceQuota,
} from '../sdk/index.ts'
import { valueAt } from './findings.ts'

/** `desired` over `live`, less what only `earlier` had. */
function overlaid(live: unknown, earlier: unknown, desired: unknown): unknown {
  if (!isRecord(live) || !isRecord(desired ?? earlier)) return desired
  const result = { ...live }
  for (const key of Object.keys({ ...(earlier as object), ...(desired as object) })) {
    result[key] = overlaid(live[key], valueAt(earlier, [key]), valueAt(desired, [key]))
    if (result[key] === undefined) delete result[key]
  }
  return result
}

function statusOf(kind: Kind | undefined, child: KubeObject, live: KubeObject | undefined): unknown {
  const settled = kind?.settledStatus?.(child) as ResourceQuota['status']
  // What is in use stays in use, and decides how far a budget can move.
  if (live && isKind(ResourceQuota, live)) return { ...settled, used: { ...settled?.used, ...live.status?.used } }
  return settled ?? valueAt(live, ['status'])
}

/** A desired child as it would be observed, once it was applied and had come up healthy. */
export function appliedChild(kind: Kind | undefined, parent: KubeObject, desired: KubeObject, live?: KubeObject) {
  const child = (live ? overlaid(live, hold(live), desired) : desired) as KubeObject
  const {
    apiVersion,
    metadata: { name, uid = '' },
  } = parent
  const owner = { apiVersion, kind: parent.kind, name, uid, controller: true }
  const metadata = {
    ...child.metadata,
    generation: (live?.metadata.generation ?? 0) + 1,
    labels: { ...child.metadata.labels, [CONTROLLER_UID]: uid },
    annotations: { ...child.metadata.annotations, [LAST_APPLIED]: JSON.stringify(desired) },
    ownerReferences: [owner, ...(desired.metadata.ownerReferences ?? [])],
  }
  return { ...child, metadata, status: statusOf(kind, child, live) }
}

/** Those whose fields leave the cluster when they leave the file. */
const APPLIERS = /^(kubectl(-client-side-apply)?|argocd-.*|kustomize-controller|helm.*)$/

/** The spec's fields that somebody set by hand, as `leasehold share` does. Applying a file that lacks them leaves them. */
function setByHand(live: KubeObject, written: unknown): [string, unknown][] {
  const owners = (live.metadata.managedFields ?? []).filter(
    ({ manager = '', operation }) => manager === 'leasehold' || (operation === 'Update' && !APPLIERS.test(manager)),
  )
  return Object.entries(valueAt(live, ['spec']) ?? {}).filter(
    ([field]) =>
      valueAt(written, ['spec', field]) === undefined &&
      owners.some(({ fieldsV1 }) => valueAt(fieldsV1, ['f:spec', `f:${field}`])),
  )
}

/** A cluster's object once a file was applied over it. `declared` is what is `written`, with its defaults. */
export function appliedOverLive(live: KubeObject, declared: KubeObject, written: unknown): KubeObject {
  const { labels, annotations } = declared.metadata
  const metadata = {
    ...live.metadata,
    labels: { ...live.metadata.labels, ...labels },
    annotations: { ...live.metadata.annotations, ...annotations },
  }
  const spec = valueAt(declared, ['spec']) as object | undefined
  const applied = { ...live, ...declared, metadata }
  return spec
    ? ({ ...applied, spec: { ...spec, ...Object.fromEntries(setByHand(live, written)) } } as KubeObject)
    : applied
}
