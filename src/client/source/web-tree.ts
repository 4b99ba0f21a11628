import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent'
import { tooLarge } from '../../files/documents.ts'
import { FileError, MOST_FILE_BYTES } from '../../files/index.ts'
import { proxyFor } from '../proxy.ts'
import type { Tree } from './tree.ts'

const MOST_REDIRECTS = 5
const TIME_LIMIT_MS = 30_000

/** Without credentials and query, either of which may be a secret. */
const labelOf = (url: URL) => url.origin + url.pathname

// Node 20's fetch knows nothing of proxies.
function get(url: URL, signal: AbortSignal): Promise<IncomingMessage> {
  const proxy = proxyFor(url)
  const [transport, Agent] = url.protocol === 'https:' ? [https, HttpsProxyAgent] : [http, HttpProxyAgent]
  const options = { agent: proxy ? new Agent({ proxy }) : undefined, signal, headers: { 'User-Agent': 'leasehold' } }
  return new Promise((resolve, reject) => transport.get(url, options, resolve).on('error', reject))
}

async function bodyOf(response: IncomingMessage, label: string): Promise<Buffer> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of response) {
    size += chunk.length
    if (size > MOST_FILE_BYTES) throw tooLarge(label)
    chunks.push(chunk)
  }
  const body = Buffer.concat(chunks)
  if (/^\s*<(?:!doctype|html)/i.test(body.toString('latin1', 0, 200))) {
    throw new Error("the answer is a web page; use the file's raw address")
  }
  return body
}

async function download(first: URL): Promise<Buffer | undefined> {
  const signal = AbortSignal.timeout(TIME_LIMIT_MS)
  for (let url = first, redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await get(url, signal)
    const { statusCode, statusMessage, headers } = response
    if (statusCode === 200) return bodyOf(response, labelOf(first))
    response.destroy()
    if (statusCode === 404) return undefined
    if (!headers.location) throw new Error(`the server answered ${statusCode} ${statusMessage}`)
    const next = new URL(headers.location, url)
    if (url.protocol === 'https:' && next.protocol !== 'https:') throw new Error('it redirects away from HTTPS')
    url = next
  }
  throw new Error(`more than ${MOST_REDIRECTS} redirects`)
}

/** A web address as a file of a tree, so that what it names by a relative path is found beside it. */
export function onTheWeb(url: URL): { tree: Tree; path: string } {
  const own = url.pathname.slice(1)
  const urlOf = (path: string) => (path === own ? url : new URL(`/${path.replace(/^\/+/, '')}`, url))
  const label = (path: string) => labelOf(urlOf(path))
  const read = (path: string) =>
    download(urlOf(path)).catch((error) => {
      if (error instanceof FileError) throw error
      const cause = error.name === 'AbortError' ? `no answer in ${TIME_LIMIT_MS / 1000} seconds` : error.message
      const advice = /CERT|SIGNATURE/.test(error.code) ? '; name your private CA in NODE_EXTRA_CA_CERTS' : ''
      throw new FileError(label(path), `cannot be downloaded: ${cause || error.code}${advice}`)
    })
  return { tree: { read, label, list: async () => [] }, path: own }
}
