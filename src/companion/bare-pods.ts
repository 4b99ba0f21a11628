import { readFile, rename, writeFile } from 'node:fs/promises'
import { type Client, isApiError } from '../client/index.ts'
import { controllerOf } from '../sdk/keeping.ts'
import { Pod } from '../sdk/kinds.ts'
import { build, describe, isTerminating } from '../sdk/objects.ts'

const SOURCE_UID = 'vcluster.loft.sh/object-uid'

function isBareAndRunning(pod: Pod): boolean {
  const { phase, startTime } = pod.status ?? {}
  return Boolean(startTime) && phase !== 'Succeeded' && phase !== 'Failed' && !isTerminating(pod) && !controllerOf(pod)
}

/** The pod as its author wrote it, and its UID. */
function recordOf({ metadata: { name, namespace, uid, labels, annotations, ownerReferences }, spec }: Pod): Pod {
  const {
    nodeName: _node,
    ephemeralContainers: _debuggers,
    priority: _priority,
    ...written
  } = spec ?? { containers: [] }
  return build(Pod, { metadata: { name, namespace, uid, labels, annotations, ownerReferences }, spec: written })
}

/**
 * vCluster deletes a pod whose copy went while it was stopped, and no controller makes a bare one again. So bare pods
 * are recorded on the claim, and those that a pause stopped are made anew.
 */
export class BarePods {
  readonly #file: string
  #stopped: Pod[]
  #written = ''

  private constructor(file: string, stopped: Pod[]) {
    this.#file = file
    this.#stopped = stopped
  }

  /** `copies` are the virtual cluster's pods on the host. */
  static async open(file: string, copies: readonly Pod[]): Promise<BarePods> {
    const recorded: Pod[] = JSON.parse(await readFile(file, 'utf8').catch(() => '[]'))
    const running = new Set(
      copies.filter((copy) => !isTerminating(copy)).map((copy) => copy.metadata.annotations?.[SOURCE_UID]),
    )
    return new BarePods(
      file,
      recorded.filter(({ metadata }) => !running.has(metadata.uid)),
    )
  }

  get isWaiting(): boolean {
    return this.#stopped.length > 0
  }

  /** Call it with the virtual cluster's pods whenever they may have changed. */
  async update(inner: Client, pods: readonly Pod[]): Promise<void> {
    const present = new Map(pods.map((pod) => [describe(pod), pod.metadata.uid]))
    const waiting: Pod[] = []
    for (const pod of this.#stopped) {
      const uid = present.get(describe(pod))
      // vCluster deletes by name, so the new pod waits until it has deleted the old one.
      if (uid === pod.metadata.uid || (uid === undefined && !(await remake(inner, pod)))) waiting.push(pod)
    }
    this.#stopped = waiting
    const known = new Set(waiting.map(({ metadata }) => metadata.uid))
    const running = pods.filter((pod) => isBareAndRunning(pod) && !known.has(pod.metadata.uid))
    const text = JSON.stringify([...waiting, ...running.map(recordOf)])
    if (text === this.#written) return
    await writeFile(`${this.#file}.new`, text, { flush: true })
    await rename(`${this.#file}.new`, this.#file)
    this.#written = text
  }
}

/** False when it is worth another try, as while the cluster's own admission webhooks are starting. */
async function remake(inner: Client, { metadata: { uid: _old, ...metadata }, ...pod }: Pod): Promise<boolean> {
  try {
    await inner.create(Pod, { ...pod, metadata })
    return true
  } catch (error) {
    console.error(`cannot start ${describe({ ...pod, metadata })} again: ${(error as Error).message}`)
    return isApiError(error, 400, 404, 409, 422)
  }
}
