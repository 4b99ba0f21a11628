import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hooks } from '../../hooks/index.ts'
import { formatObjects, type ObjectFormat } from '../files/write.ts'
import { manifestFiles, manifestObjects } from '../manifests/files.ts'
import type { Hook } from '../sdk/index.ts'
import { type HookFlags, loadHooks } from './hook-option.ts'

interface ManifestsFlags extends HookFlags {
  url: string
  out?: string
  with?: string[]
  output: ObjectFormat
}

const componentOf = ({ name, behaviour }: Hook) => behaviour.partOf ?? name

/** The base install's hooks, and those of the wanted components. */
export function enabledHooks(wanted: string[] = [], among: readonly Hook[] = hooks): Hook[] {
  const components = [...new Set(among.filter((hook) => hook.behaviour.optional).map(componentOf))]
  const unknown = wanted.find((name) => !components.includes(name))
  if (unknown !== undefined)
    throw new Error(`--with takes ${components.join(' or ') || 'nothing here'}, not "${unknown}"`)
  return among.filter((hook) => !hook.behaviour.optional || wanted.includes(componentOf(hook)))
}

export function hookUrl(flag: string): string {
  if (URL.parse(flag)?.protocol !== 'https:') throw new Error(`--url must be an https:// address, not "${flag}"`)
  return flag.replace(/\/+$/, '')
}

export async function printManifests(flags: ManifestsFlags): Promise<void> {
  const url = hookUrl(flags.url)
  const chosen = flags.hook ? (await loadHooks(flags)).filter((hook) => !hooks.includes(hook)) : hooks
  if (!flags.out) {
    process.stdout.write(formatObjects(manifestObjects(enabledHooks(flags.with, chosen), url), flags.output))
    return
  }
  for (const [path, text] of manifestFiles(chosen, url)) {
    const file = join(flags.out, path)
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, text)
  }
}
