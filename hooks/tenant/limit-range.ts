import { build, LimitRange } from 'leasehold/sdk'
import type { ContainerLimits } from '../tier/index.ts'
import { GUARD_NAME } from './labels.ts'

export function limitRange(namespace: string, limits: ContainerLimits): LimitRange {
  return build(LimitRange, {
    metadata: { name: GUARD_NAME, namespace },
    spec: { limits: [{ type: 'Container', ...limits }] },
  })
}
