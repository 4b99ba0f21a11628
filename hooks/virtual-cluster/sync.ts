import {
  describe,
  type FinalizeContext,
  type FinalizeResult,
  hold,
  identityOf,
  isTerminating,
  type KubeObject,
  type ObjectSet,
  PersistentVolumeClaim,
  Pod,
  RoleBinding,
  reconciling,
  resting,
  Stall,
  type SyncContext,
  type SyncResult,
} from 'leasehold/sdk'
import { bindingName, controlPlaneBinding, networkPolicy, service } from './access.ts'
import { dataClaim, dataVersion, instanceOf, versionsFor } from './claim.ts'
import { releaseOf, sizeOf, VirtualClusterClass } from './class.ts'
import { ANNOTATIONS, INSTANCE_LABEL, isPaused, Service } from './layout.ts'
import type { VirtualClusterSpec, VirtualClusterStatus } from './schema.ts'
import { run, type Step, servedVersion } from './start.ts'

type Context = SyncContext<VirtualClusterSpec, VirtualClusterStatus>

/**
 * vCluster deletes an object from its database when it sees the copy go. The binding owns the copied pods and the
 * Service the rest, so each stays until its control plane has gone.
 */
function windDown(observed: ObjectSet, staying?: string) {
  const running = observed.list(Pod).flatMap(({ metadata }) => metadata.labels?.[INSTANCE_LABEL] ?? [])
  const bindings = running.flatMap((instance) => observed.get(RoleBinding, bindingName(instance)) ?? [])
  const discard = observed.list(Service).filter(({ metadata: { name } }) => name !== staying && !running.includes(name))
  return { bindings: bindings.map(hold), discard }
}

/** It needs neither the class nor a sound version, so a stalled cluster can be paused too. */
function pause({ parent, observed }: Context, instance: string, bindings: KubeObject[]): Step {
  const [awaited] = [...observed.list(Pod), ...observed.list(RoleBinding)]
  const state = awaited
    ? reconciling('Pausing', `waiting for ${describe(awaited)} to go`)
    : resting('Paused', 'the control plane and its workloads are stopped')
  return { children: [...bindings, networkPolicy(parent, instance)], state }
}

function serve({ parent, observed, related }: Context, instance: string): Step {
  const { spec } = parent
  const classSpec = related.require(VirtualClusterClass, spec.class, ['spec', 'class']).spec
  const size = sizeOf(classSpec, spec.size)
  const stored = observed.get(PersistentVolumeClaim, instance)
  if (stored && isTerminating(stored)) {
    throw new Stall('DataBeingDeleted', `${describe(stored)} is being deleted, and goes when the control plane stops`)
  }
  const pod = observed.get(Pod, instance)
  const versions = versionsFor(spec.version, stored, servedVersion(pod))
  releaseOf(classSpec, spec.version)
  const release = releaseOf(classSpec, versions.next)
  const [front, rights] = [service(parent, instance), controlPlaneBinding(parent, instance)]
  const claim = dataClaim(parent, instance, versions, stored)
  const standing = [claim, front, rights, networkPolicy(parent, instance)]
  // A version touches the data only once the claim says so, since the claim is all that outlives the parent.
  const isNoted = stored?.metadata.annotations?.[ANNOTATIONS.version] === versions.next
  const missing = isNoted ? standing.find((child) => !observed.match(inNamespaceOf(parent, child))) : claim
  if (missing) {
    const state = reconciling('WaitingForChildren', `waiting for ${describe(missing)}`)
    return { children: pod && !isTerminating(pod) ? [...standing, identityOf(pod)] : standing, state }
  }
  const owners = {
    service: observed.get(Service, instance) as Service,
    binding: observed.get(RoleBinding, rights.metadata.name) as RoleBinding,
  }
  const { children, state } = run({ parent, instance, classSpec, release, size, ...owners }, observed)
  return { children: [...standing, ...children], state }
}

function inNamespaceOf({ metadata: { namespace } }: KubeObject, child: KubeObject): KubeObject {
  return { ...child, metadata: { name: child.metadata.name, namespace } }
}

export function sync(context: Context): SyncResult<VirtualClusterStatus> {
  const { parent, observed } = context
  const instance = instanceOf(parent, observed)
  const { bindings, discard } = windDown(observed, instance)
  const paused = isPaused(parent)
  const { children, state } = paused ? pause(context, instance, bindings) : serve(context, instance)
  if (!paused) children.push(...bindings.filter(({ metadata }) => metadata.name !== bindingName(instance)))
  const settled = state.type !== 'Reconciling'
  const status: VirtualClusterStatus = {
    phase: paused ? (settled ? 'Paused' : 'Pausing') : settled ? 'Running' : 'Starting',
    instance,
    version: dataVersion(observed.get(PersistentVolumeClaim, instance)),
    endpoint: `https://${instance}.${parent.metadata.namespace}`,
  }
  return { state, children, discard, status }
}

export function finalize({ observed }: FinalizeContext<VirtualClusterSpec>): FinalizeResult<VirtualClusterStatus> {
  const { bindings, discard } = windDown(observed)
  return { children: bindings, discard, status: { phase: 'Deleting' } }
}
