import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { parseDocuments } from '../../src/files/index.ts'
import type { Pair } from './hook-server.ts'
import { ROOT, run } from './programs.ts'

/** The objects of an overlay and any optional components, as kubectl's kustomize builds them. */
export async function overlay(
  name: 'bundled' | 'shared' | 'canary' | 'shared-canary',
  optional: string[] = [],
): Promise<any[]> {
  const dir = await mkdtemp(join(tmpdir(), 'leasehold-overlay-'))
  const from = (path: string) => relative(dir, join(ROOT, 'manifests', path))
  const components = optional.map((hook) => from(`components/${hook}`))
  await writeFile(
    join(dir, 'kustomization.yaml'),
    JSON.stringify({ resources: [from(`overlays/${name}`)], components }),
  )
  const { code, stdout, stderr } = await run('kubectl', ['kustomize', dir])
  await rm(dir, { recursive: true })
  if (code !== 0) throw new Error(stderr)
  return parseDocuments(stdout, name).map(({ value }) => value)
}

/** A Secret as cert-manager writes it. */
export function tlsSecret(name: string, { cert, key }: Pair, ca: Pair) {
  const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca.cert }
  const metadata = { name, namespace: 'leasehold-system' }
  return { apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/tls', metadata, stringData }
}
