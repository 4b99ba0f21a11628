import { build, LimitRange } from 'leasehold/sdk'
import type { ContainerLimits } from '../tier/index.ts'
import { GUARD_NAME } from './labels.ts'

export function limitRange(
  namespace: string,
  limits: ContainerLimits,
  annotations?: Record<string, string>,
): LimitRange {
  return build(LimitRange, {
    metadata: annotations ? { name: GUARD_NAME, namespace, annotations } : { name: GUARD_NAME, namespace },
    spec: { limits: [{ type: 'Container', ...limits }] },
  })
}
