import { readFile } from 'node:fs/promises'
import { Agent } from 'node:https'
import { ApiError, Client, UnreachableError } from '../client/index.ts'
import { asFileError } from '../files/index.ts'
import {
  type CustomizeResponse,
  type Hook,
  type HookResponse,
  type Kind,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from '../sdk/index.ts'
import type { Answerer } from './forecast.ts'

export interface ServerFlags {
  server: string
  serverCa?: string
  serverCert?: string
  serverKey?: string
  serverTokenFile?: string
  insecureSkipServerVerify?: boolean
}

async function contentOf(file: string | undefined): Promise<string | undefined> {
  return file && readFile(file, 'utf8').catch((error) => Promise.reject(asFileError(file, error)))
}

/** Asks another version's hook server. It is sent the cluster's objects, and none of the kubeconfig's credentials. */
export async function serverAnswerer(flags: ServerFlags, kindsAtHand: readonly Kind[]): Promise<Answerer> {
  if (URL.parse(flags.server)?.protocol !== 'https:') {
    throw new Error(`--server must be an https:// address, not "${flags.server}"`)
  }
  const files = [flags.serverCa, flags.serverCert, flags.serverKey, flags.serverTokenFile]
  const [ca, cert, key, tokens] = await Promise.all(files.map(contentOf))
  const agent = new Agent({ keepAlive: true, ca, cert, key, rejectUnauthorized: !flags.insecureSkipServerVerify })
  const headers = tokens ? { Authorization: `Bearer ${tokens.trim().split(/\s/)[0]}` } : {}
  const server = flags.server.replace(/\/+$/, '')
  const client = new Client({ server, requestOptions: async () => ({ agent, headers }) })

  const post = <T>({ name }: Hook, phase: string, body: object) =>
    client.request<T>({ method: 'POST', path: `/${name}/${phase}`, body }).catch((error) => {
      const url = `${server}/${name}/${phase}`
      if (error instanceof UnreachableError) {
        throw new Error(`cannot reach ${url} (${(error.cause as Error).message}): check --server and --server-ca`)
      }
      if (!(error instanceof ApiError)) throw error
      const cause = error.code === 401 ? 'check --server-token-file and --server-cert' : error.message
      throw new Error(`${url} answered ${error.code}: ${cause}`)
    })
  const known = [...kindsAtHand, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]
  return {
    async customize(hook, parent) {
      const wanted = await post<CustomizeResponse>(hook, 'customize', { parent })
      const unknown = wanted.relatedResources.find(
        ({ apiVersion, resource }) => !known.some((kind) => kind.apiVersion === apiVersion && kind.plural === resource),
      )
      if (!unknown) return wanted
      throw new Error(
        `that version reads ${unknown.resource}, and this one cannot: run its own leasehold diff --replay`,
      )
    },
    answer: (hook, phase, request) => post<HookResponse>(hook, phase, request),
  }
}
