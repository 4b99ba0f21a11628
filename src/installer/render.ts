import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { isRecord } from 'leasehold/sdk'
import { type Helm, HelmError } from './helm.ts'
import type { Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'

const FILE_ANNOTATION = 'postrenderer.helm.sh/postrender-filename'

const STUB = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'stub', annotations: { 'helm.sh/hook': 'test' } },
}

/**
 * A chart can look things up only in a server-side dry run, which also fails on any kind whose CRD is yet to come. So
 * this post-renderer saves what was rendered, and leaves Helm nothing to check.
 */
const CAPTURE = `const fs = require('node:fs')
fs.writeFileSync(process.argv[1], fs.readFileSync(0))
console.log(${JSON.stringify(JSON.stringify(STUB))})`

const CAPTURE_PLUGIN = {
  apiVersion: 'v1',
  type: 'postrenderer/v1',
  name: 'capture',
  version: '1.0.0',
  runtime: 'subprocess',
  runtimeConfig: { platformCommand: [{ command: process.execPath, args: ['-e', CAPTURE] }] },
}

const TO_JSON = `{{- range $path, $_ := .Files.Glob "documents/*" }}
---
{{ dict "document" ($.Files.Get $path | fromYaml) | toJson }}
{{- end }}`

export const jsonLines = <T>(text: string): T[] =>
  text.split('\n').flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []))

function flatten(document: Manifest): Manifest[] {
  if (Array.isArray(document.items) && document.kind?.endsWith('List')) return document.items.flatMap(flatten)
  if (Object.keys(document).length === 0) return []
  const file = document.metadata?.annotations?.[FILE_ANNOTATION] ?? 'the chart'
  if (![document.apiVersion, document.kind, document.metadata?.name].every((field) => typeof field === 'string')) {
    throw new Refusal('ChartInvalid', `${file} renders something that lacks apiVersion, kind or metadata.name`)
  }
  const { annotations } = document.metadata
  delete annotations?.[FILE_ANNOTATION]
  if (Object.keys(annotations ?? {}).length === 0) delete document.metadata.annotations
  return [document]
}

/** Helm reads the YAML, so that it means exactly what it would in an install. */
async function parse(helm: Helm, yaml: string): Promise<Manifest[]> {
  const documents = yaml.split(/^---.*$/m).map((document, index) => [`documents/${index}`, document])
  const chart = await helm.folder({
    'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'reader', version: '1.0.0' }),
    'templates/documents.yaml': TO_JSON,
    ...Object.fromEntries(documents),
  })
  const read = jsonLines<{ document: Manifest | null }>(await helm.run(['template', chart]))
  return read.flatMap(({ document }) => (isRecord(document) ? flatten(document) : []))
}

export interface RenderRequest {
  archive: string
  name: string
  namespace: string
  /** Each is laid over those before it. */
  values: object[]
  isUpgrade: boolean
  /** Renders for a cluster that does not exist yet, in which nothing can be looked up. */
  imagined?: { kubeVersion: string; apis: string[] }
}

/** Every object of a chart: its CRDs and hooks too. */
export async function renderChart(helm: Helm, request: RenderRequest): Promise<Manifest[]> {
  const { archive, name, namespace, values, isUpgrade, imagined } = request
  const folder = await helm.folder({
    'plugins/capture/plugin.yaml': JSON.stringify(CAPTURE_PLUGIN),
    ...Object.fromEntries(values.map((layer, index) => [`${index}.json`, JSON.stringify(layer)])),
  })
  const captured = join(folder, 'rendered.yaml')
  const flags = [
    `--namespace=${namespace}`,
    `--is-upgrade=${isUpgrade}`,
    ...values.map((_, index) => `--values=${join(folder, `${index}.json`)}`),
    // A dry run takes nothing. Without this it would refuse the CRDs that an uninstall has left.
    '--take-ownership',
    ...['--include-crds', '--skip-tests', '--post-renderer=capture', `--post-renderer-args=${captured}`],
    ...(imagined
      ? [`--kube-version=${imagined.kubeVersion}`, `--api-versions=${imagined.apis}`]
      : ['--dry-run=server']),
  ]
  try {
    const crds = await helm.run(['template', name, archive, ...flags], { HELM_PLUGINS: join(folder, 'plugins') })
    return await parse(helm, `${crds}\n---\n${existsSync(captured) ? await readFile(captured, 'utf8') : ''}`)
  } catch (error) {
    throw error instanceof HelmError
      ? new Refusal('ChartInvalid', `the chart does not render: ${error.message}`)
      : error
  }
}
