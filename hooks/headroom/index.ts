import { defineHook, PriorityClass } from 'leasehold/sdk'
import { WorkspaceClass } from '../workspace/index.ts'
import { DaemonSet, ReplicationController } from './kinds.ts'
import { installs } from './pods.ts'
import { reasons } from './reasons.ts'
import { type Headroom as HeadroomObject, HeadroomSpec, HeadroomStatus } from './schema.ts'
import { onStall, sync } from './sync.ts'

export { DaemonSet, ReplicationController } from './kinds.ts'
export { PLACEHOLDER_LABEL } from './placeholders.ts'
export { HEADROOM_NAMESPACE } from './pods.ts'
export { demandAt, type Schedule } from './schedule.ts'
export { DAYS, type HeadroomSpec, type Window } from './schema.ts'
export { reservedFor } from './shape.ts'
export { DAY, MINUTE, WallClock, weekdayOf } from './wall-clock.ts'

export const headroomHook = defineHook({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'Headroom',
  plural: 'headrooms',
  namespaced: false,
  optional: true,
  description: 'Spare room for workspaces, held by placeholder pods so that an autoscaler adds nodes ahead of need.',
  spec: HeadroomSpec,
  status: HeadroomStatus,
  example: { replicas: 2, windows: [{ days: ['Mon', 'Tue'], start: '08:00', end: '10:00', replicas: 20 }] },
  columns: [
    { name: 'Class', jsonPath: '.spec.class' },
    { name: 'Wanted', jsonPath: '.status.replicas', type: 'integer' },
    { name: 'Held', jsonPath: '.status.readyReplicas', type: 'integer' },
    { name: 'Next change', jsonPath: '.status.nextChange' },
    { name: 'Pulled', jsonPath: '.status.pulled', wide: true },
  ],
  children: [{ kind: ReplicationController }, { kind: DaemonSet }],
  related: [
    { kind: WorkspaceClass, select: ({ spec }) => ({ names: [spec.class] }) },
    { kind: PriorityClass, select: () => ({}) },
  ],
  installs,
  reasons,
  sync,
  onStall,
})

export type Headroom = HeadroomObject
export const Headroom = headroomHook.parent
