import type { Container } from 'kubernetes-types/core/v1.js'
import type { SourceDocument } from '../files/index.ts'
import {
  describe,
  formatQuantity,
  isKind,
  type KubeObject,
  PersistentVolumeClaim,
  Pod,
  parseQuantity,
  type ResourceQuota,
} from '../sdk/index.ts'
import type { Findings } from './findings.ts'

type Usage = Map<string, bigint>
const ONE = 1000n

function add(usage: Usage, resource: string, milli: bigint): void {
  usage.set(resource, (usage.get(resource) ?? 0n) + milli)
}

function usageOfContainers(containers: readonly Container[]): Usage {
  const usage: Usage = new Map()
  for (const { resources } of containers) {
    for (const side of ['requests', 'limits'] as const) {
      for (const [name, amount] of Object.entries(resources?.[side] ?? {}))
        add(usage, `${side}.${name}`, parseQuantity(amount).milli)
    }
  }
  return usage
}

/** The larger of what runs together, and what runs while each init container does. */
function usageOfPod({ spec }: Pod): Usage {
  const inits = spec?.initContainers ?? []
  const sidecars = (containers: Container[]) => containers.filter(({ restartPolicy }) => restartPolicy === 'Always')
  const usage = usageOfContainers([...(spec?.containers ?? []), ...sidecars(inits)])
  for (const [index, init] of inits.entries()) {
    for (const [resource, milli] of usageOfContainers([...sidecars(inits.slice(0, index)), init])) {
      if (milli > (usage.get(resource) ?? 0n)) usage.set(resource, milli)
    }
  }
  return usage.set('pods', ONE)
}

function usageOfClaim({ spec }: PersistentVolumeClaim): Usage {
  const storage = parseQuantity(spec?.resources?.requests?.storage ?? 0).milli
  const prefixes = ['', ...(spec?.storageClassName ? [`${spec.storageClassName}.storageclass.storage.k8s.io/`] : [])]
  return new Map(
    prefixes.flatMap((prefix) => [
      [`${prefix}requests.storage`, storage],
      [`${prefix}persistentvolumeclaims`, ONE],
    ]),
  )
}

/** Adds up what the parents in one namespace need, against its slice of the budget. */
export class Ledger {
  readonly #quota: ResourceQuota
  readonly #used: Usage = new Map()

  constructor(quota: ResourceQuota) {
    this.#quota = quota
  }

  /** `count` is the quota's name for the number of such parents. */
  charge(document: SourceDocument, count: string, children: readonly KubeObject[], findings: Findings): void {
    const charge = (usage: Usage, lasting: boolean) => {
      for (const [resource, milli] of usage) this.#charge(document, resource, milli, lasting, findings)
    }
    charge(new Map([[count, ONE]]), true)
    for (const child of children) {
      if (isKind(Pod, child)) charge(usageOfPod(child), false)
      else if (isKind(PersistentVolumeClaim, child)) charge(usageOfClaim(child), true)
    }
  }

  /** Pods stop when idle, so those that fit only by turns may be meant to. */
  #charge(document: SourceDocument, resource: string, milli: bigint, lasting: boolean, findings: Findings): void {
    const hard = this.#quota.spec?.hard?.[resource]
    if (hard === undefined) return
    const { milli: most, binary } = parseQuantity(hard)
    const total = (this.#used.get(resource) ?? 0n) + milli
    const amount = (value: bigint) => `${formatQuantity({ milli: value, binary })} of ${resource}`
    const limit = `${describe(this.#quota)} allows ${hard}`
    if (total <= most) this.#used.set(resource, total)
    else if (milli > most) findings.at('error', document, 'OverQuota', `needs ${amount(milli)}, and ${limit}`)
    else {
      const detail = `with the others ${lasting ? 'in its namespace' : 'running too'} it needs ${amount(total)}, and ${limit}`
      findings.at(lasting ? 'error' : 'warning', document, 'OverQuota', detail)
    }
  }
}
