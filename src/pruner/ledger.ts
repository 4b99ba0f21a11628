import type * as Core from 'kubernetes-types/core/v1.js'
import { parseRecord } from '../../hooks/workspace/lifecycle.ts'
import { DAY_MS } from '../../hooks/workspace/pruning.ts'
import type { Client } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { build, isRecord, type Kind, type Stored } from '../sdk/index.ts'

type ConfigMap = Stored<Core.ConfigMap>
export const ConfigMap: Kind<ConfigMap> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  namespaced: true,
}

export const LEDGER = { name: 'leasehold-pruner', namespace: 'leasehold-system' }
const KEY = 'ledger.json'

/** A ConfigMap holds 1 MiB, and a wait takes at most 32 bytes. */
export const MOST_WAITS = 30_000

export type Deletions = Record<'workspaces' | 'claims', number>

/**
 * How long each notice and each piece of trash has been seen to wait. Dates on the objects cannot tell that: tenants
 * can write them, and a clock can jump past them.
 */
export interface Ledger {
  /** When the last run began, in milliseconds. */
  at: number
  /** Milliseconds, by a fingerprint of what waits. */
  waits: Record<string, number>
  /** The day that the limits apply to: how much of it has passed, and what was deleted in it. */
  day: Deletions & { passed: number }
}

const newDay = () => ({ passed: 0, workspaces: 0, claims: 0 })

function parse(text: string | undefined): Ledger | undefined {
  const { at, waits, day } = parseRecord(text) ?? {}
  if (!isRecord(waits) || !isRecord(day)) return undefined
  const numbers = [at, day.passed, day.workspaces, day.claims, ...Object.values(waits)]
  return numbers.every(Number.isFinite) ? ({ at, waits, day } as unknown as Ledger) : undefined
}

/** The time since the last run counts only if it is plausible. A small step back counts too, to undo one forward. */
export function advance(before: Ledger | undefined, now: Date, maxGapMs: number): { ledger: Ledger; step: number } {
  const at = now.getTime()
  if (!before) return { ledger: { at, waits: {}, day: newDay() }, step: 0 }
  const step = Math.abs(at - before.at) <= maxGapMs ? at - before.at : 0
  const waits = Object.fromEntries(Object.entries(before.waits).map(([id, waited]) => [id, waited + step]))
  const passed = before.day.passed + step
  return { ledger: { at, waits, day: passed >= DAY_MS ? newDay() : { ...before.day, passed } }, step }
}

/** A ledger that is missing or unreadable counts as empty, which starts every wait again. */
export async function openLedger(client: Client) {
  let stored = await client.find(ConfigMap, LEDGER)
  const write = (data: Record<string, string>) => {
    if (!stored) return client.create(ConfigMap, build(ConfigMap, { metadata: LEDGER, data }))
    return client.patch(ConfigMap, LEDGER, { metadata: { resourceVersion: stored.metadata.resourceVersion }, data })
  }
  return {
    before: parse(stored?.data?.[KEY]),
    async save(ledger: Ledger): Promise<void> {
      try {
        stored = await write({ [KEY]: JSON.stringify(ledger) })
      } catch (error) {
        if (!isApiError(error)) throw error
        const advice = error.code === 409 ? 'another pruner is running' : 'apply manifests/components/pruner'
        throw new Error(`cannot write the ConfigMap ${LEDGER.namespace}/${LEDGER.name} (${error.message}): ${advice}`)
      }
    },
  }
}
