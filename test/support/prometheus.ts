import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { daemon, freePort, until } from './programs.ts'

export interface Series {
  labels: Record<string, string>
  /** Times and values. A null value marks the series as gone, as a scrape that misses it would. */
  samples: [number, number | null][]
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]
}

const field = (number: number, bytes: Buffer) =>
  Buffer.concat([Buffer.from([number * 8 + 2, ...varint(bytes.length)]), bytes])

const STALE = 0x7ff0000000000002n

function sampleMessage([time, value]: Series['samples'][number]): Buffer {
  const message = Buffer.from([9, ...Array(8).fill(0), 16, ...varint(time)])
  if (value === null) message.writeBigUInt64LE(STALE, 1)
  else message.writeDoubleLE(value, 1)
  return field(2, message)
}

/** A remote-write request: protobuf, inside a Snappy block of one literal. */
function writeRequest(all: Series[]): Buffer {
  const label = (pair: string[]) =>
    field(1, Buffer.concat(pair.map((text, index) => field(index + 1, Buffer.from(text)))))
  const message = Buffer.concat(
    all.map(({ labels, samples }) =>
      field(1, Buffer.concat([...Object.entries(labels).sort().map(label), ...samples.map(sampleMessage)])),
    ),
  )
  const length = Buffer.alloc(4)
  length.writeUInt32LE(message.length - 1)
  return Buffer.concat([Buffer.from([...varint(message.length), 63 << 2]), length, message])
}

/** A real Prometheus on loopback. It takes history oldest first, at most an hour in each write. */
export async function startPrometheus(t: any) {
  const dir = t.testdir()
  const address = `127.0.0.1:${await freePort()}`
  writeFileSync(join(dir, 'config.yaml'), '{}')
  const flags = [
    `--config.file=${join(dir, 'config.yaml')}`,
    `--web.listen-address=${address}`,
    '--web.enable-remote-write-receiver',
    `--storage.tsdb.path=${join(dir, 'data')}`,
    '--storage.tsdb.retention.time=1y',
    // Or it would spend the test compacting.
    '--storage.tsdb.min-block-duration=90d',
  ]
  const server = daemon('prometheus', flags, join(dir, 'log'))
  t.teardown(() => server.stop())
  const url = `http://${address}`
  await until('Prometheus', async () => (await fetch(`${url}/-/ready`)).ok)
  return {
    url,
    async write(series: Series[]) {
      const headers = { 'content-type': 'application/x-protobuf', 'content-encoding': 'snappy' }
      const response = await fetch(`${url}/api/v1/write`, { method: 'POST', headers, body: writeRequest(series) })
      if (!response.ok) throw new Error(await response.text())
    },
  }
}
