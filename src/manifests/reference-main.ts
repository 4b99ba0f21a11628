import { mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hooks } from '../../hooks/index.ts'
import { derivedFolders } from './reference-files.ts'

for (const [path, files] of Object.entries(derivedFolders(hooks))) {
  const folder = join(import.meta.dirname, '../..', path)
  await rm(folder, { recursive: true, force: true })
  for (const [name, text] of files) {
    await mkdir(dirname(join(folder, name)), { recursive: true })
    await writeFile(join(folder, name), text)
  }
}
