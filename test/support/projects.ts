import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { type ResolvedSource, resolveSource, type SourceOptions } from '../../src/client/source/resolve.ts'
import { checkedWorkspace } from '../../src/client/workspaces/check.ts'
import { PLAIN_GIT } from './git-repositories.ts'

type Test = { teardown(step: () => unknown): void }

/** A folder named `app`, outside any Git checkout. What is not text is written as JSON. */
export function projectFolder(t: Test, files: Record<string, unknown> = {}): string {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'leasehold-project-')))
  t.teardown(() => rmSync(scratch, { recursive: true, force: true }))
  const folder = join(scratch, 'app')
  mkdirSync(folder)
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content, null, 2))
  }
  return folder
}

export async function webServer(t: Test, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** Serves the repositories below a folder with Git's own HTTP backend. `sent` counts the bytes of its answers. */
export async function gitServer(t: Test, root: string) {
  const backend = join(execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim(), 'git-http-backend')
  const counts = { sent: 0 }
  const url = await webServer(t, async (request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://host')
    const env = {
      ...PLAIN_GIT,
      GIT_CONFIG_PARAMETERS: "'uploadpack.allowFilter=true' 'uploadpack.allowAnySHA1InWant=true'",
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'] as string,
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname.replace('.git/', '/'),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    }
    const child = spawn(backend, { env })
    request.pipe(child.stdin).on('error', () => {})
    const reply = Buffer.concat(await child.stdout.toArray())
    const [head = ''] = reply.toString('latin1').split('\r\n\r\n', 1)
    const { Status = '200', ...headers } = Object.fromEntries(head.split('\r\n').map((line) => line.split(': ')))
    counts.sent += reply.length
    response.writeHead(Number.parseInt(Status, 10), headers).end(reply.subarray(head.length + 4))
  })
  return Object.assign(counts, { url })
}

/** What `up` would store for a source, once the hook has accepted it. */
export async function resolved(source: string, options: Partial<SourceOptions> = {}) {
  const warnings: string[] = []
  const found: ResolvedSource = await resolveSource(source, { warn: (text) => warnings.push(text), ...options })
  const devfile: any = checkedWorkspace({ name: found.name }, found.devfile).spec.devfile
  return { ...found, devfile, warnings }
}
