import { defineHook, PersistentVolumeClaim, Pod } from 'leasehold/sdk'
import { WorkspaceClass } from './class.ts'
import { OWNER_IS_FIXED, ownerPolicy } from './owner.ts'
import { reasons } from './reasons.ts'
import { WorkspaceSpec, WorkspaceStatus } from './schema.ts'
import { inPhase, onStall, sync } from './sync.ts'

export const workspaceHook = defineHook({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'Workspace',
  plural: 'workspaces',
  shortNames: ['ws'],
  namespaced: true,
  description:
    'A development environment: one pod while it runs, and one volume claim that outlives both the pod and the Workspace.',
  spec: WorkspaceSpec,
  status: WorkspaceStatus,
  rules: [OWNER_IS_FIXED],
  example: { editor: 'none', devfile: { components: [{ name: 'tools', container: { image: 'node:24' } }] } },
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Size', jsonPath: '.status.size' },
    { name: 'Next stop', jsonPath: '.status.nextStop.at', wide: true },
    { name: 'Last stop', jsonPath: '.status.lastStop.reason', wide: true },
    { name: 'Owner', jsonPath: '.spec.owner', wide: true },
    { name: 'Class', jsonPath: '.spec.class', wide: true },
    { name: 'Restart pending', jsonPath: '.status.restartPending', type: 'boolean', wide: true },
  ],
  children: [
    { kind: PersistentVolumeClaim, keep: true, relinkable: true },
    { kind: Pod, update: 'OnDelete' },
  ],
  related: [{ kind: WorkspaceClass, select: ({ spec }) => ({ names: [spec.class] }) }],
  policies: [ownerPolicy],
  reasons,
  sync,
  onStall,
  // The pod is left out, so it is deleted with its grace period, and the SDK waits until it has gone.
  finalize: (context) => ({ status: inPhase('Stopping', context) }),
})
