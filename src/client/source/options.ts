import type { ParentOptions } from './devfile/parents.ts'

export interface ConversionOptions extends ParentOptions {
  /** `IMAGE` for the main container, or `NAME=IMAGE` for a component or Compose service. */
  images?: string[]
  /** The variables of this machine that a file may read. What it reads is stored in the cluster, so none by default. */
  localEnv?: Record<string, string>
  warn(text: string): void
}

/** Where a configuration stands in its project. */
export interface Layout {
  /** The name of the project's root folder. */
  root: string
  /** The folder to work in, from the root: `.` or a part of a monorepo. */
  folder: string
  /** Whether the workspace will clone the project. */
  cloned: boolean
}

/** The chosen images by container. Throws for a name that is none of `names`. */
export function chosenImages(images: string[] = [], main: string, names: string[]): Map<string, string> {
  const chosen = new Map<string, string>()
  for (const choice of images) {
    const [, name = main, image = ''] = /^(?:([^=]*)=)?(.*)$/s.exec(choice) ?? []
    if (!/^[^\s{}=]+$/.test(image)) throw new Error(`--image: "${image}" is not an image's name`)
    if (name !== main && !names.includes(name)) {
      throw new Error(`--image: there is no container "${name}"; there is ${names.join(', ') || main}`)
    }
    chosen.set(name, image)
  }
  return chosen
}
