import { join } from 'node:path'
import { parseDocuments } from '../../src/files/index.ts'
import type { Pair } from './hook-server.ts'
import { ROOT, run } from './programs.ts'

/** The objects of an overlay, as kubectl's kustomize builds them. */
export async function overlay(name: 'bundled' | 'shared'): Promise<any[]> {
  const { code, stdout, stderr } = await run('kubectl', ['kustomize', join(ROOT, 'manifests/overlays', name)])
  if (code !== 0) throw new Error(stderr)
  return parseDocuments(stdout, name).map(({ value }) => value)
}

/** A Secret as cert-manager writes it. */
export function tlsSecret(name: string, { cert, key }: Pair, ca: Pair) {
  const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca.cert }
  const metadata = { name, namespace: 'leasehold-system' }
  return { apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/tls', metadata, stringData }
}
