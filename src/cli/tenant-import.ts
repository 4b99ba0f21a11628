import { resolve } from 'node:path'
import { importCapsule as convert } from '../client/tenants/capsule/import.ts'
import { FileError, findFiles, formatObjects, type ObjectFormat, readDocuments } from '../files/index.ts'
import { printable } from './table.ts'
import { counted } from './tenant-output.ts'

interface ImportOptions {
  output: ObjectFormat
  audit?: boolean
  strict?: boolean
}

/** Prints all the objects or none, so that a pipeline never applies a part. */
export async function importCapsule(paths: string[], { output, audit, strict }: ImportOptions): Promise<void> {
  const files = new Map((await Promise.all(paths.map(findFiles))).flat().map((file) => [resolve(file), file]))
  const documents = []
  for (const file of files.values()) documents.push(await readDocuments(file))
  const { tiers, tenants, notes } = convert(documents.flat(), { audit })
  if (tenants.length === 0) throw new FileError(paths.join(', '), 'found no Tenant of capsule.clastix.io')
  const looser = notes.filter(({ effect }) => effect === 'looser').length
  const report = [
    ...notes.map(({ file, line, effect, message }) => `${file}:${line}: ${effect}: ${message}`),
    `${counted(tenants.length, 'Tenant')} in ${counted(tiers.length, 'Tier')}; ${counted(looser, 'field')} looser than in Capsule.`,
    "Where Capsule set nothing, a Tier's defaults apply: Pod Security restricted, network isolation, a budget, no Ingress hosts.",
  ]
  console.error(printable(report.join('\n')))
  if (strict && looser > 0) throw new Error('nothing was printed, because of --strict')
  process.stdout.write(formatObjects([...tiers, ...tenants], output))
}
