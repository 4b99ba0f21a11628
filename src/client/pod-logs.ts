import type { Readable } from 'node:stream'
import { Pod } from '../sdk/kinds.ts'
import { type Client, pathOf, type Ref } from './client.ts'

export interface LogOptions {
  container: string
  follow?: boolean
  previous?: boolean
  tailLines?: number
  signal?: AbortSignal
}

export function logs(client: Client, pod: Ref, { signal, ...query }: LogOptions): Promise<Readable> {
  return client.stream({ path: `${pathOf(Pod, pod)}/log`, query, signal, endless: query.follow })
}
