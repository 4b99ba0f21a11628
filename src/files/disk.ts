import { createReadStream } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { getSystemErrorMap } from 'node:util'
import { decode, parseDocuments, type SourceDocument, tooLarge } from './documents.ts'
import { FileError, MOST_FILE_BYTES, Source } from './source.ts'

const STDIN = '-'
const READABLE = /\.(?:ya?ml|jsonc?)$/i

/** A system error, such as a missing file, in the words of the system and with the user's name for the file. */
export function asFileError(file: string, error: unknown): unknown {
  const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1]
  return cause ? new FileError(file, cause) : error
}

async function readBytes(path: string): Promise<{ file: string; bytes: Buffer }> {
  const file = path === STDIN ? '<stdin>' : path
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of path === STDIN ? process.stdin : createReadStream(path)) {
      size += chunk.length
      if (size > MOST_FILE_BYTES) throw tooLarge(file)
      chunks.push(chunk)
    }
  } catch (error) {
    throw asFileError(file, error)
  }
  return { file, bytes: Buffer.concat(chunks) }
}

/** The documents of one file, or of standard input for `-`. */
export async function readDocuments(path: string): Promise<SourceDocument[]> {
  const { file, bytes } = await readBytes(path)
  return parseDocuments(bytes, file)
}

/** The same as plain text, whose lines end in a line feed. */
export async function readText(path: string): Promise<Source> {
  const { file, bytes } = await readBytes(path)
  return new Source(file, decode(bytes, file))
}

async function filesUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true })
  const found: string[][] = []
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue
    const path = join(folder, entry.name)
    if (entry.isDirectory()) found.push(await filesUnder(path))
    else if (READABLE.test(entry.name)) found.push([path])
  }
  return found.flat()
}

/** The path itself, or the YAML and JSON files below a folder, in order. Hidden ones and node_modules are left out. */
export async function findFiles(path: string): Promise<string[]> {
  try {
    return path !== STDIN && (await stat(path)).isDirectory() ? await filesUnder(path) : [path]
  } catch (error) {
    throw asFileError((error as NodeJS.ErrnoException).path ?? path, error)
  }
}
