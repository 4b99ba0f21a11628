import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { Test } from 'tap'
import { toYaml } from '../../src/files/index.ts'
import { ROOT } from './programs.ts'

export const EXAMPLE = join(ROOT, 'manifests/examples/repository')

/** A folder of files that goes with the test. A file is given as text, as an object, or as a list of objects. */
export function repository(t: Test, files: Record<string, string | object>): string {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-repository-'))
  t.teardown(() => rmSync(folder, { recursive: true }))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(
      join(folder, path),
      typeof content === 'string' ? content : [content].flat().map(toYaml).join('---\n'),
    )
  }
  return folder
}

/** `name` is `namespace/name` for a namespaced kind. */
export function ours(kind: string, name: string, spec: object = {}) {
  const [own, namespace] = name.split('/').reverse()
  return { apiVersion: 'leasehold.dev/v1alpha1', kind, metadata: { name: own as string, namespace }, spec }
}

export const user = (name: string, role = 'developer') => ({ kind: 'User', name: `${name}@example.com`, role })
