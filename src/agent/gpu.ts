import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs'

export interface GpuSources {
  proc: string
  sys: string
  run: string
  /** The program that runs a script in another container. Only those that were given a GPU have its driver's tools. */
  inContainer: string
}

const NVIDIA = /^\/dev\/nvidia\d+$/
const DRM = /^\/dev\/dri\/(renderD\d+)$/
const OTHER_ACCELERATOR = /^\/dev\/(accel\/?\w+|neuron\d+|vfio\/\d+|dxg)$/
const IN_DEV = /^(nvidia|dri$|accel|neuron|vfio$|dxg$)/
const JOB = 'gpu-use'

/** A process can end while it is read, and one of another user cannot be read at all. */
function unlessHidden<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw error
  }
}

const namesIn = (folder: string) => unlessHidden(() => readdirSync(folder)) ?? []

/** Open files are many, so they are read only in containers that have such a device. */
function filesOpenIn(folder: string): string[] {
  if (!namesIn(`${folder}/root/dev`).some((name) => IN_DEV.test(name))) return []
  return namesIn(`${folder}/fd`).flatMap((fd) => unlessHidden(() => readlinkSync(`${folder}/fd/${fd}`)) ?? [])
}

function containerOf(folder: string): string {
  const environment = unlessHidden(() => readFileSync(`${folder}/environ`, 'utf8')) ?? ''
  return /(?:^|\0)DEVWORKSPACE_COMPONENT_NAME=([a-z0-9-]+)\0/.exec(environment)?.[1] ?? ''
}

function nvidiaLoad({ run, inContainer }: GpuSources, container: string): string {
  if (!container || !existsSync(`${run}/queues/${container}`)) {
    throw new Error('a GPU is open in a container that runs no commands')
  }
  const job = `${run}/jobs/${JOB}-${container}`
  writeFileSync(`${job}.sh`, 'nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits\n')
  try {
    return execFileSync(inContainer, [container, `${job}.sh`, `${JOB}-${container}`], {
      encoding: 'utf8',
      timeout: 10_000,
    })
  } finally {
    // A job that hangs keeps its name, so that no second one is started beside it.
    if (existsSync(`${job}/code`)) rmSync(job, { recursive: true })
  }
}

function isAboveZero(percentages: string): boolean {
  if (!/^\s*\d[\d\s]*$/.test(percentages)) throw new Error(`a GPU gives its load as "${percentages.trim()}"`)
  return /[1-9]/.test(percentages)
}

/**
 * Whether a GPU that the pod has open is computing. One that is only held, as by a notebook's kernel, is not.
 * Throws when a device is open and its load cannot be read.
 */
export function gpuIsBusy(sources: GpuSources): boolean {
  const [containers, cards] = [new Set<string>(), new Set<string>()]
  for (const pid of readdirSync(sources.proc).filter((name) => /^\d+$/.test(name))) {
    const folder = `${sources.proc}/${pid}`
    const files = filesOpenIn(folder)
    if (files.some((file) => NVIDIA.test(file))) containers.add(containerOf(folder))
    for (const file of files) {
      if (OTHER_ACCELERATOR.test(file)) throw new Error(`${file} is open, and does not tell its load`)
      const card = DRM.exec(file)?.[1]
      if (card) cards.add(card)
    }
  }
  const loadOf = (card: string) => readFileSync(`${sources.sys}/class/drm/${card}/device/gpu_busy_percent`, 'utf8')
  return (
    [...cards].some((card) => isAboveZero(loadOf(card))) ||
    [...containers].some((container) => isAboveZero(nvidiaLoad(sources, container)))
  )
}
