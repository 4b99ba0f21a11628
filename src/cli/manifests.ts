import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hooks } from '../../hooks/index.ts'
import { formatObjects, type ObjectFormat } from '../files/write.ts'
import { manifestFiles, manifestObjects } from '../manifests/files.ts'

export async function printManifests(flags: { url: string; out?: string; output: ObjectFormat }): Promise<void> {
  if (URL.parse(flags.url)?.protocol !== 'https:')
    throw new Error(`--url must be an https:// address, not "${flags.url}"`)
  const url = flags.url.replace(/\/+$/, '')
  if (!flags.out) {
    process.stdout.write(formatObjects(manifestObjects(hooks, url), flags.output))
    return
  }
  for (const [path, text] of manifestFiles(hooks, url)) {
    const file = join(flags.out, path)
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, text)
  }
}
