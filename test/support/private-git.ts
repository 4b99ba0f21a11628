import { execFileSync, spawn } from 'node:child_process'
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer as createProxy, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer } from 'node:https'
import { type AddressInfo, connect } from 'node:net'
import { basename, dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'

// A Git host as a company has one: HTTPS under a private CA, a token, and a name that only the proxy can resolve.
// Usage: private-git.ts FOLDER HOST ADDRESS PORT. The folder has the repositories, `token`, and `git.crt` and `git.key`.

const [folder, host, address, port] = process.argv.slice(2) as [string, string, string, string]
const read = (name: string) => readFileSync(join(folder, name))
const gitCore = execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim()

/** Git LFS's batch API and basic transfers. The objects are files of the folder, named by their digests. */
async function serveLfs(path: string, request: IncomingMessage, response: ServerResponse) {
  const [name, body] = [basename(path), await buffer(request)]
  if (name === 'batch') {
    const { operation, objects } = JSON.parse(String(body))
    const actions = (oid: string) => ({ [operation]: { href: `https://${host}${dirname(path)}/${oid}` } })
    const answer = { objects: objects.map((object: any) => ({ ...object, actions: actions(object.oid) })) }
    return response.writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' }).end(JSON.stringify(answer))
  }
  if (request.method === 'PUT') writeFileSync(join(folder, name), body)
  return existsSync(join(folder, name))
    ? response.end(request.method === 'GET' ? read(name) : '')
    : response.writeHead(404).end()
}

const git = createServer({ cert: read('git.crt'), key: read('git.key') }, (request, response) => {
  const { pathname, search } = new URL(request.url ?? '', 'https://host')
  appendFileSync(join(folder, 'requests.log'), `${pathname}\n`)
  if (pathname.endsWith('.zip')) {
    const found = existsSync(join(folder, pathname))
    return response.writeHead(found ? 200 : 404).end(found ? read(pathname) : '')
  }
  if (request.headers.authorization !== `Basic ${btoa(`dev:${read('token')}`)}`) {
    return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end()
  }
  if (pathname.includes('/info/lfs/')) return serveLfs(pathname, request, response)
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: 'dev',
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
  }
  const backend = spawn(join(gitCore, 'git-http-backend'), { env })
  request.pipe(backend.stdin).on('error', () => {})
  return backend.stdout.toArray().then((chunks) => {
    const reply = Buffer.concat(chunks)
    const end = reply.indexOf('\r\n\r\n')
    const lines = reply.subarray(0, end).toString().split('\r\n')
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')))
    response.writeHead(Number.parseInt(Status, 10), headers).end(reply.subarray(end + 4))
  })
}).listen(0, '127.0.0.1')

createProxy((_request, response) => response.writeHead(403).end())
  .on('connect', (request, socket) => {
    socket.on('error', () => {})
    if (request.url !== `${host}:443`) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
    appendFileSync(join(folder, 'proxy.log'), `${request.socket.remoteAddress}\n`)
    const upstream = connect((git.address() as AddressInfo).port, '127.0.0.1').on('error', () => socket.destroy())
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    return socket.pipe(upstream).pipe(socket)
  })
  .listen(Number(port), address, () => console.log('listening'))
