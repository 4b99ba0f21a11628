import {
  describe,
  identityOf,
  isTerminating,
  type KubeObject,
  type ObjectSet,
  Pod,
  ready,
  reconciling,
  type State,
} from 'leasehold/sdk'
import { setupBinding } from './access.ts'
import { ANNOTATIONS } from './layout.ts'
import { choicesOf, controlPlanePod, type PodInputs, setupPod } from './pods.ts'

export interface Step {
  children: KubeObject[]
  state: State
}

const noteOn = ({ metadata }: Pod, key: string) => metadata.annotations?.[key]
const isStale = (stored: Pod, wanted: Pod) =>
  noteOn(stored, ANNOTATIONS.template) !== noteOn(wanted, ANNOTATIONS.template)

/** The version that a control plane's pod is serving now. */
export function servedVersion(pod: Pod | undefined): string | undefined {
  if (!pod || isTerminating(pod)) return undefined
  const isReady = pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')
  return isReady ? noteOn(pod, ANNOTATIONS.version) : undefined
}

const USUAL_WAITS = ['PodInitializing', 'ContainerCreating']

/** It quotes no output of vCluster's, since whoever may read a status need not be one who may read its keys. */
function obstacleOf({ status }: Pod): string | undefined {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False')
  if (unscheduled) return unscheduled.message
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
  const stuck = containers.find(({ state }) => state?.waiting && !USUAL_WAITS.includes(state.waiting.reason ?? ''))
  if (!stuck) return undefined
  const ownWords = stuck.name === 'prepare' ? stuck.lastState?.terminated?.message?.trim() : undefined
  return `container ${stuck.name}: ${ownWords ?? stuck.state?.waiting?.reason}`
}

function awaiting(wanted: Pod, stored: Pod | undefined): State {
  const obstacle = stored && obstacleOf(stored)
  return reconciling('Starting', `waiting for ${describe(wanted)}${obstacle ? `: ${obstacle}` : ''}`)
}

const mustGo = (pod: Pod) => isTerminating(pod) || pod.status?.phase === 'Failed'
const replacing = (pod: Pod): Step => ({
  children: [],
  state: reconciling('Restarting', `waiting for ${describe(pod)} to go`),
})

/** The setup pod runs before each start, so an account that someone deleted comes back. */
function start(inputs: PodInputs, observed: ObjectSet): Step {
  const setup = setupPod(inputs)
  const stored = observed.get(Pod, setup.metadata.name)
  if (stored && (mustGo(stored) || isStale(stored, setup))) return replacing(stored)
  if (stored?.status?.phase === 'Succeeded') {
    const pod = controlPlanePod(inputs)
    return { children: [setup, pod], state: awaiting(pod, undefined) }
  }
  return { children: [setupBinding(inputs.parent, setup.metadata.name), setup], state: awaiting(setup, stored) }
}

/** The pods, and the setup's binding, that lead to a running control plane. */
export function run(inputs: PodInputs, observed: ObjectSet): Step {
  const pod = observed.get(Pod, inputs.instance)
  if (!pod) return start(inputs, observed)
  const hasEnded = mustGo(pod) || pod.status?.phase === 'Succeeded'
  if (hasEnded || noteOn(pod, ANNOTATIONS.choices) !== choicesOf(inputs)) return replacing(pod)
  const children = [identityOf(pod)]
  if (servedVersion(pod)) return { children, state: ready() }
  // One that is stuck is no running work, so a mended class reaches it at once.
  if (obstacleOf(pod) && isStale(pod, controlPlanePod(inputs))) return replacing(pod)
  return { children, state: awaiting(pod, pod) }
}
