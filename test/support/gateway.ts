import { once } from 'node:events'
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import WebSocket from 'ws'
import { selfSigned } from '../../src/server/certificates.ts'
import type { ControlPlane } from './control-plane.ts'
import { CLI, daemon, freePort, leasehold, ROOT, until } from './programs.ts'

export const DOMAIN = 'dev.example.com'
export const HOME = `https://home.${DOMAIN}`

/** The files of a provider at this address, of an API server that trusts it, and of its gateway. */
export async function prepareProvider(address: string, people: Record<string, string[]>) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-gateway-'))
  const path = (name: string) => join(folder, name)
  const write = (name: string, content: string) => {
    writeFileSync(path('new'), content)
    renameSync(path('new'), path(name))
    return path(name)
  }
  const issuer = `https://${address}:${await freePort()}`
  const { cert, key } = await selfSigned([address, `*.${DOMAIN}`])
  const setPeople = (changes: object) => write('people.json', JSON.stringify(Object.assign(people, changes)))
  const claimMappings = { username: { claim: 'email', prefix: '' }, groups: { claim: 'groups', prefix: 'oidc:' } }
  const jwt = [{ issuer: { url: issuer, audiences: ['leasehold'], certificateAuthority: cert }, claimMappings }]
  const config = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthenticationConfiguration', jwt }
  for (const [name, content] of Object.entries({
    'tls.crt': cert,
    'tls.key': key,
    'client-secret': 'a secret\r\n',
    clock: '0',
  }))
    write(name, content)
  setPeople({})
  return {
    folder,
    path,
    write,
    issuer,
    cert,
    setPeople,
    publicKey: (await leasehold(['gateway-key', path('keys.pem')])).stdout.trim(),
    apiServerFlag: `--authentication-config=${write('authentication.json', JSON.stringify(config))}`,
    /** Node's arguments. */
    command: ['--import=tsx', join(ROOT, 'test/support/oidc-provider.ts'), folder, issuer, `${HOME}/auth/callback`],
    remove: () => process.env.LEASEHOLD_KEEP_LOGS || rmSync(folder, { recursive: true, force: true }),
  }
}

export type ProviderFiles = Awaited<ReturnType<typeof prepareProvider>>

export async function startProvider(people: Record<string, string[]>) {
  const files = await prepareProvider('127.0.0.1', people)
  const { stop } = daemon(process.execPath, files.command, files.path('provider.log'))
  await until('the provider', () => readFileSync(files.path('provider.log'), 'utf8').includes('listening'))
  return { ...files, stop: () => stop().then(files.remove) }
}

/** Installs the component's account, and returns a kubeconfig with no more than its rights. */
export async function gatewayAccount(plane: ControlPlane): Promise<string> {
  await plane.kubectl(['apply', '-f', join(ROOT, 'manifests/components/gateway/account.yaml')])
  const { stdout } = await plane.kubectl([
    'create',
    'token',
    'leasehold-gateway',
    '-n',
    'leasehold-system',
    '--duration=4h',
  ])
  return plane.writeKubeconfig(stdout.trim())
}

/** The real command. With `movableClock`, it is as many milliseconds ahead as the file `clock` says. */
export async function startReplica(
  files: ProviderFiles,
  kubeconfig: string,
  { flags = [] as string[], movableClock = false } = {},
) {
  const [port, healthPort] = [await freePort(), await freePort()]
  const clock = `import { readFileSync } from 'node:fs'; const { now } = Date; Date.now = () => now() + Number(readFileSync(${JSON.stringify(files.path('clock'))}, 'utf8'))`
  const preload = movableClock ? ['--import', files.write('clock.mjs', clock)] : []
  const log = files.path(`gateway-${port}.log`)
  const replica = daemon(process.execPath, [...preload, CLI, 'gateway', '--kubeconfig', kubeconfig, ...flags], log, {
    LEASEHOLD_DOMAIN: DOMAIN,
    LEASEHOLD_PORT: port,
    LEASEHOLD_HEALTH_PORT: healthPort,
    LEASEHOLD_KEY_FILE: files.path('keys.pem'),
    LEASEHOLD_OIDC_ISSUER: files.issuer,
    LEASEHOLD_OIDC_CLIENT_ID: 'leasehold',
    LEASEHOLD_OIDC_CLIENT_SECRET_FILE: files.path('client-secret'),
    // As in the Deployment and the image.
    NODE_OPTIONS: '--max-semi-space-size=16',
    MALLOC_ARENA_MAX: 1,
    NODE_EXTRA_CA_CERTS: files.path('tls.crt'),
  })
  const health = (path: string) => fetch(`http://127.0.0.1:${healthPort}${path}`)
  await until('the gateway', async () => (await health('/readyz')).ok || Promise.reject(readFileSync(log, 'utf8')))
  return { ...replica, port, health, log: () => readFileSync(log, 'utf8') }
}

export interface Asking {
  method?: string
  headers?: Record<string, string | undefined>
  form?: Record<string, string>
  /** The replica's. */
  port?: number
}

const NAVIGATION = { 'sec-fetch-mode': 'navigate', 'sec-fetch-dest': 'document', 'sec-fetch-site': 'none' }

/** A person with a cookie jar, who reaches every host of the domain at a replica's port. */
export class Person {
  readonly email: string
  port: number
  readonly #provider: ProviderFiles
  /** By host, or by domain with a dot before it. */
  readonly jar = new Map<string, Map<string, string>>()

  constructor(email: string, provider: ProviderFiles, port: number) {
    this.email = email
    this.#provider = provider
    this.port = port
  }

  cookieFor(address: string): string {
    const { hostname } = new URL(address)
    const jars = [...this.jar].filter(([scope]) =>
      scope.startsWith('.') ? hostname.endsWith(scope) : scope === hostname,
    )
    return jars.flatMap(([, cookies]) => [...cookies].map((pair) => pair.join('='))).join('; ')
  }

  #keep(hostname: string, header: string): void {
    const [, name = '', value] = /^([^=]*)=([^;]*)/.exec(header) ?? []
    const scope = /; domain=([^;]*)/i.exec(header)?.[1]?.replace(/^/, '.') ?? hostname
    const cookies = this.jar.get(scope) ?? new Map()
    this.jar.set(scope, cookies)
    if (value) cookies.set(name, value)
    else cookies.delete(name)
  }

  /** One request, as a script of the same origin would make it. */
  async ask(address: string, { form, method = form ? 'POST' : 'GET', headers, port = this.port }: Asking = {}) {
    const url = new URL(address, HOME)
    const all = {
      host: url.host,
      cookie: this.cookieFor(url.href),
      'sec-fetch-site': 'same-origin',
      'sec-fetch-mode': 'cors',
      'content-type': form && 'application/x-www-form-urlencoded',
      ...headers,
    }
    const options = { method, path: url.pathname + url.search, agent: false, headers: JSON.parse(JSON.stringify(all)) }
    const isProvider = url.origin === this.#provider.issuer
    if (!isProvider && !url.hostname.endsWith(`.${DOMAIN}`)) throw new Error(`was sent to ${url.origin}`)
    const request = isProvider
      ? https.request(url, { ...options, ca: this.#provider.cert })
      : http.request({ ...options, host: '127.0.0.1', port })
    const [response] = await once(request.end(form && String(new URLSearchParams(form))), 'response')
    for (const header of response.headers['set-cookie'] ?? []) this.#keep(url.hostname, header)
    return {
      url: url.href,
      status: response.statusCode as number,
      headers: response.headers,
      body: await text(response),
    }
  }

  /** Follows redirects as a tab does, and signs in when the provider asks. */
  async visit(address: string, asking: Asking = {}) {
    let answer = await this.ask(
      address,
      asking.form ? asking : { ...asking, headers: { ...NAVIGATION, ...asking.headers } },
    )
    for (let hops = 0; hops < 20; hops++) {
      const { url, headers, status } = answer
      if (headers.location)
        answer = await this.ask(new URL(headers.location, url).href, { headers: NAVIGATION, port: asking.port })
      else if (status === 200 && url.includes('/interaction/'))
        answer = await this.ask(url, { form: { email: this.email } })
      else return answer
    }
    throw new Error(`too many redirects from ${address}`)
  }

  /** Rejects with the status of a refusal. */
  async connect(origin: string, { headers, port = this.port }: Asking = {}): Promise<WebSocket> {
    const all = { host: new URL(origin).host, cookie: this.cookieFor(origin), origin, ...headers }
    const socket = new WebSocket(`ws://127.0.0.1:${port}/`, { headers: JSON.parse(JSON.stringify(all)) })
    await once(socket, 'open')
    return socket.on('error', () => {})
  }
}

/** The hidden and filled fields of a page's forms. */
export function fieldsOn(body: string): Record<string, string> {
  const fields = [...body.matchAll(/<input [^>]*?name="(\w+)" value="([^"]*)"/g)]
  return Object.fromEntries(
    fields.map(([, name, value = '']) => [name, value.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))]),
  )
}
