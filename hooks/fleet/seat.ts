import { defineKind, type Resource, Type } from 'leasehold/sdk'
import { API_VERSION } from './labels.ts'

/**
 * A hook cannot count without being sent everything that it counts. A ResourceQuota can, and it also makes the limit
 * hold among syncs that run at the same time.
 */
export const Seat = defineKind({
  apiVersion: API_VERSION,
  kind: 'Seat',
  plural: 'seats',
  namespaced: true,
  description: "One tenant's room on a member, counted by a quota in the member's namespace. Leasehold makes these.",
  spec: Type.Object({ reason: Type.Optional(Type.String({ description: 'Why this member was chosen.' })) }),
})
export type Seat = Resource<{ reason?: string }>

export const SEAT_COUNT = 'count/seats.leasehold.dev'
