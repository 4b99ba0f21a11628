import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hooks } from '../../hooks/index.ts'
import { formatObjects, type ObjectFormat } from '../files/write.ts'
import { manifestFiles, manifestObjects } from '../manifests/files.ts'

interface ManifestsFlags {
  url: string
  out?: string
  with?: string[]
  output: ObjectFormat
}

function enabledHooks(wanted: string[] = []) {
  const optional = hooks.filter((hook) => hook.behaviour.optional).map((hook) => hook.name)
  const unknown = wanted.find((name) => !optional.includes(name))
  if (unknown !== undefined) throw new Error(`--with takes ${optional.join(' or ')}, not "${unknown}"`)
  return hooks.filter((hook) => !hook.behaviour.optional || wanted.includes(hook.name))
}

export async function printManifests(flags: ManifestsFlags): Promise<void> {
  if (URL.parse(flags.url)?.protocol !== 'https:')
    throw new Error(`--url must be an https:// address, not "${flags.url}"`)
  const url = flags.url.replace(/\/+$/, '')
  if (!flags.out) {
    process.stdout.write(formatObjects(manifestObjects(enabledHooks(flags.with), url), flags.output))
    return
  }
  for (const [path, text] of manifestFiles(hooks, url)) {
    const file = join(flags.out, path)
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, text)
  }
}
