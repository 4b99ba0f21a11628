import { readJson } from './read-json.ts'
import { readYaml } from './read-yaml.ts'
import { FileError, type Located, MOST_FILE_BYTES, type Path, type Position, Source } from './source.ts'

/** One YAML document, JSON value or item of a `List`. */
export interface SourceDocument {
  file: string
  /** Plain JSON data. No two parts of it are the same object, even where the file used an alias. */
  value: unknown
  /** Where a field stands; for one that is absent, where its nearest ancestor does. */
  locate(path?: Path): Position
  /** An error that points to a field. */
  error(path: Path, detail: string): FileError
  /** An unquoted scalar as it was typed, for formats in which `1.10` and `no` are text. */
  written(path: Path): string | undefined
  /** A field's YAML tag, such as `!reset`. */
  tag(path: Path): string | undefined
}

function nearest(root: Located, path: Path): { node: Located; exact?: Located } {
  let node = root
  for (const step of path) {
    const part = node.parts?.get(Array.isArray(node.value) ? Number(step) : String(step))
    if (!part) return { node }
    node = part
  }
  return { node, exact: node }
}

function toDocument(source: Source, root: Located): SourceDocument {
  const locate = (path: Path = []) => source.position(nearest(root, path).node.offset)
  return {
    file: source.file,
    value: root.value,
    locate,
    error: (path, detail) => new FileError(source.file, detail, locate(path)),
    written: (path) => nearest(root, path).exact?.written,
    tag: (path) => nearest(root, path).exact?.tag,
  }
}

function unwrapLists(root: Located): Located[] {
  const kind = root.parts?.get('kind')?.value
  const items = root.parts?.get('items')
  if (typeof kind !== 'string' || !kind.endsWith('List') || !Array.isArray(items?.value)) return [root]
  return [...(items.parts?.values() ?? [])].flatMap(unwrapLists)
}

function isJson({ file, text }: Source): boolean {
  return /\.jsonc?$/i.test(file) || /^\s*(?:\/[/*]|\{\s*["/}])/.test(text)
}

export function tooLarge(file: string): FileError {
  return new FileError(file, `larger than the limit of ${MOST_FILE_BYTES / 2 ** 20} MiB`)
}

export function decode(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw new FileError(file, 'not UTF-8 text; save it as UTF-8')
  }
}

/** Reads YAML, JSON or JSON with comments. Empty documents are left out. `file` names the input in errors. */
export function parseDocuments(input: string | Uint8Array, file: string): SourceDocument[] {
  if (input.length > MOST_FILE_BYTES) throw tooLarge(file)
  const source = new Source(file, typeof input === 'string' ? input : decode(input, file))
  return (isJson(source) ? readJson(source) : readYaml(source))
    .flatMap(unwrapLists)
    .filter(({ value }) => value !== null)
    .map((root) => toDocument(source, root))
}

/** For formats that hold exactly one document, such as a devfile. */
export function onlyDocument([first, second]: SourceDocument[], file: string): SourceDocument {
  if (!first) throw new FileError(file, 'is empty')
  if (second) throw second.error([], 'expected one document, found a second')
  return first
}
