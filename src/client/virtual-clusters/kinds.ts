import type * as Core from 'kubernetes-types/core/v1.js'
import { SYNCED_LABEL } from '../../../hooks/virtual-cluster/layout.ts'
import type { Kind, Stored } from '../../sdk/objects.ts'
import type { Selectors } from '../client.ts'

const core = (kind: string, plural: string) => ({ apiVersion: 'v1', kind, plural, namespaced: true })

export const Secret: Kind<Stored<Core.Secret>> = core('Secret', 'secrets')
export const ServiceAccount: Kind<Stored<Core.ServiceAccount>> = core('ServiceAccount', 'serviceaccounts')

/** Selects what an instance has copied to the host. */
export function copiesOf(namespace: string | undefined, instance: string): Selectors {
  return { namespace, labelSelector: `${SYNCED_LABEL}=${instance}` }
}
