export { asFileError, findFiles, readDocuments, readText } from './disk.ts'
export { onlyDocument, parseDocuments, type SourceDocument } from './documents.ts'
export { FileError, MOST_FILE_BYTES, MOST_NESTING, type Path, type Position } from './source.ts'
export { formatObjects, type ObjectFormat, toYaml, toYamlStream } from './write.ts'
