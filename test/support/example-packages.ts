import { join } from 'node:path'
import { Package } from '../../hooks/addon/index.ts'
import { findFiles, readDocuments } from '../../src/files/index.ts'
import { ROOT } from './programs.ts'

export const EXAMPLE_PACKAGES = join(ROOT, 'manifests/examples/packages')

export async function examplePackages(): Promise<Package[]> {
  const documents = await Promise.all((await findFiles(EXAMPLE_PACKAGES)).map(readDocuments))
  return documents.flat().flatMap(({ value }: any) => (value.kind === 'Package' ? Package.read(value) : []))
}
