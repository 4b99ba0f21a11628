import type { ResourceAttributes } from 'kubernetes-types/authorization/v1.js'
import type { Client } from './client.ts'

export interface Identity {
  username: string
  groups?: string[]
}

export async function whoAmI(client: Client): Promise<Identity> {
  const apiVersion = 'authentication.k8s.io/v1'
  const review = await client.request<{ status: { userInfo: Identity } }>({
    method: 'POST',
    path: `/apis/${apiVersion}/selfsubjectreviews`,
    body: { apiVersion, kind: 'SelfSubjectReview' },
  })
  return review.status.userInfo
}

export async function canI(client: Client, resourceAttributes: ResourceAttributes): Promise<boolean> {
  const apiVersion = 'authorization.k8s.io/v1'
  const review = await client.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: `/apis/${apiVersion}/selfsubjectaccessreviews`,
    body: { apiVersion, kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
  })
  return review.status.allowed
}
