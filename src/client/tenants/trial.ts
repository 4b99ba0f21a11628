import { RESERVED_KEY_PATTERN, TENANT_LABEL, tenantHook } from '../../../hooks/tenant/index.ts'
import {
  type KubeObject,
  LimitRange,
  type Metadata,
  type Namespace,
  Pod,
  ResourceQuota,
  ValidatingAdmissionPolicyBinding,
} from '../../sdk/index.ts'
import { Client } from '../client.ts'
import { isApiError } from '../errors.ts'
import { watchOne } from '../watch.ts'
import { inParallel } from './collections.ts'
import { withScratch } from './scratch.ts'
import { trialPod, type Workload } from './workloads.ts'

export interface Breach {
  /** The Tier's name for the rule. Undefined when it is a limit or the quota. */
  rule?: string
  message: string
}

export interface Verdict {
  workload: Workload
  breaches: Breach[]
  /** Its next pod, with the LimitRange's defaults. Undefined when that would be refused. */
  admitted?: Pod
}

/** What the hook would make: the namespace under Audit, and the guards under Enforce. */
export interface Conditions {
  audited: Namespace
  limits: LimitRange
  quota: ResourceQuota
}

const RESERVED_KEY = new RegExp(RESERVED_KEY_PATTERN)

/** With the tenant's label it would pass for one of the tenant's, and the extra ones may set other controllers to work. */
function rulesOf({ metadata: { labels = {}, annotations = {} } }: Namespace): Partial<Metadata> {
  const ours = (map: Record<string, string>) =>
    Object.fromEntries(Object.entries(map).filter(([key]) => RESERVED_KEY.test(key) && key !== TENANT_LABEL))
  return { labels: ours(labels), annotations: ours(annotations) }
}

function breachesIn(warning: string): Breach[] {
  if (warning.startsWith('would violate PodSecurity')) return [{ rule: 'podSecurity', message: warning }]
  const [, message] = /^Validation failed for ValidatingAdmissionPolicy 'leasehold-.*?': (.*)/.exec(warning) ?? []
  return message ? [{ rule: /, rule (\w+):/.exec(message)?.[1], message }] : []
}

async function submit(client: Client, workload: Workload, namespace: string, signal: AbortSignal): Promise<Verdict> {
  signal.throwIfAborted()
  const breaches: Breach[] = []
  const onWarning = (warning: string) => breaches.push(...breachesIn(warning))
  const listener = new Client(client.connection, { ...client.options, dryRun: true, onWarning })
  try {
    return { workload, breaches, admitted: await listener.create(Pod, trialPod(workload, namespace)) }
  } catch (error) {
    if (!isApiError(error, 400, 403, 422)) throw error
    const message = error.message.replace(/^pods? "trial" is (forbidden|invalid): /i, '')
    return { workload, breaches: [...breaches, { message }] }
  }
}

async function placeGuards(client: Client, { limits, quota }: Conditions, namespace: string, signal: AbortSignal) {
  const moved = (guard: KubeObject) => ({ ...guard, metadata: { name: 'trial', namespace } })
  await client.create(LimitRange, moved(limits))
  const { metadata } = await client.create(ResourceQuota, moved(quota))
  for await (const seen of watchOne(client, ResourceQuota, metadata, signal)) if (seen?.status?.used) break
}

/** Without these, every pod would seem to keep every rule. */
export async function requireWarningPolicies(client: Client): Promise<void> {
  for (const { name } of tenantHook.policies.filter((policy) => policy.action === 'Warn')) {
    if (await client.find(ValidatingAdmissionPolicyBinding, { name })) continue
    throw new Error(`cannot preview: the ValidatingAdmissionPolicyBinding ${name} is not installed`)
  }
}

/**
 * Has the API server judge each workload's next pod, by dry runs. It takes two namespaces, because a refusal by a limit
 * comes before the rules and would hide their warnings.
 */
export async function tryOut(
  client: Client,
  workloads: readonly Workload[],
  conditions: Conditions,
  signal: AbortSignal,
): Promise<Verdict[]> {
  if (workloads.length === 0) return []
  const submitAll = (namespace: string) => inParallel(workloads, (each) => submit(client, each, namespace, signal))
  return withScratch(client, {}, signal, async (guarded) => {
    await placeGuards(client, conditions, guarded, signal)
    const byRules = await withScratch(client, rulesOf(conditions.audited), signal, submitAll)
    return (await submitAll(guarded)).map((verdict, index) => {
      const all = [...(byRules[index]?.breaches ?? []), ...verdict.breaches]
      return { ...verdict, breaches: [...new Map(all.map((breach) => [breach.message, breach])).values()] }
    })
  })
}
