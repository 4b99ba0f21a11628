import { DAY } from '../../hooks/headroom/index.ts'
import type { Sample } from './load.ts'

const TIMEOUT_MS = 120_000

export interface PrometheusSource {
  url: string
  query: string
  /** The value of the Authorization header. */
  authorization?: string
}

interface Answer {
  status?: string
  error?: string
  data?: { result?: { values?: [number, string][] }[] }
}

async function ask(url: URL, { authorization }: PrometheusSource): Promise<Answer> {
  const where = url.origin + url.pathname
  const headers: Record<string, string> = authorization ? { authorization } : {}
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error) => {
    throw new Error(`cannot reach ${where}: ${error.cause?.message || error.cause?.code || error.name}`)
  })
  const answer = (await response.json().catch(() => undefined)) as Answer | undefined
  if (answer?.status === 'success') return answer
  const cause = answer?.error ?? (response.ok ? 'not an answer from Prometheus' : response.statusText)
  throw new Error(`${where} answered ${response.status}: ${cause}`)
}

function endpointOf(address: string): URL {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('--prometheus must be an http:// or https:// address')
  if (url.username || url.password) throw new Error('--prometheus takes no password; use --authorization-file')
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query_range`
  return url
}

/** A day at a time, which keeps each query within Prometheus's limits on points and samples. */
export async function readPrometheus(source: PrometheusSource, from: number, to: number, step: number) {
  const url = endpointOf(source.url)
  const stretch = Math.floor(DAY / step) * step
  const samples: Sample[] = []
  for (let start = Math.ceil(from / step) * step; start <= to; start += stretch) {
    const times = { start, end: Math.min(to, start + stretch - step), step }
    for (const [name, milliseconds] of Object.entries(times)) url.searchParams.set(name, String(milliseconds / 1000))
    url.searchParams.set('query', source.query)
    const series = (await ask(url, source)).data?.result ?? []
    if (series.length > 1) throw new Error(`the query gives ${series.length} series; put it in sum() or count()`)
    for (const [seconds, value] of series[0]?.values ?? []) {
      if (Number.isFinite(Number(value))) samples.push({ time: Math.round(seconds * 1000), running: Number(value) })
    }
  }
  return samples
}
