import type { Hook } from '../sdk/index.ts'

export interface CurlTarget {
  origin: string
  /** What this server needs, such as `-k` for a throwaway certificate. */
  flags: readonly string[]
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`
}

export function exampleParent({ parent: { apiVersion, kind, definition } }: Hook): object {
  return { apiVersion, kind, metadata: { name: 'demo' }, spec: definition.example ?? {} }
}

/** The example, with the objects that it names. */
export function exampleToRender(hook: Hook): object {
  const { exampleRelated } = hook.parent.definition
  const parent = exampleParent(hook)
  return exampleRelated ? { apiVersion: 'v1', kind: 'List', items: [parent, ...exampleRelated] } : parent
}

/** It retries, because a busy server answers 429. */
function curl({ origin, flags }: CurlTarget, path: string, body?: object): string {
  const url = /^[\w.:/-]+$/.test(origin) ? origin + path : shellQuote(origin + path)
  const data = body ? ['-H', "'Content-Type: application/json'", '-d', shellQuote(JSON.stringify(body))] : []
  return ['curl', '-sS', '--retry 3', ...flags, url, ...data].join(' ')
}

export function renderCurl(hook: Hook, target: CurlTarget): string {
  return curl(target, `/${hook.name}/render`, exampleToRender(hook))
}

/** Plain text that is also a shell script: each line is a comment or a command. */
export function homePage(hooks: readonly Hook[], target: CurlTarget): string {
  const sections = hooks.flatMap((hook) => [
    `# Everything that a ${hook.parent.kind} becomes. YAML works too: -H 'Content-Type: application/yaml' --data-binary @FILE\n${renderCurl(hook, target)}`,
    `# One step, as Metacontroller asks for it. Beside it are /${hook.name}/finalize and /${hook.name}/customize.\n${curl(target, `/${hook.name}/sync`, { parent: exampleParent(hook) })}`,
  ])
  const others = ['/openapi.json', '/healthz', '/readyz', '/metrics'].map((path) => curl(target, path))
  return `${['# Leasehold hook server', ...sections, `# The server itself\n${others.join('\n')}`].join('\n\n')}\n`
}
