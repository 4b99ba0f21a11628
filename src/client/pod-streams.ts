import { once } from 'node:events'
import { Duplex, type Readable, type Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import type { Status } from 'kubernetes-types/meta/v1.js'
import { type ClientOptions, WebSocket } from 'ws'
import { Pod } from '../sdk/kinds.ts'
import { type Client, pathOf, type Query, type Ref } from './client.ts'
import { ApiError, isApiError, UnreachableError } from './errors.ts'

// Each message starts with a byte that names its channel.
const EXEC = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 }
const FORWARD = { data: 0, error: 1 }
/** Only version 5 can say that standard input has ended. */
const [V5, V4] = ['v5.channel.k8s.io', 'v4.channel.k8s.io']
/** Load balancers drop a connection that is silent for a minute. */
const PING_MS = 20_000

const framed = (channel: number, data: Buffer) => Buffer.concat([Buffer.of(channel), data])

/** The socket is paused, so that no message is lost before its reader is in place. */
async function dial(client: Client, path: string, query: Query, protocols: string[]): Promise<WebSocket> {
  const { url, options } = await client.prepare({ path, query })
  const socket = new WebSocket(url, protocols, {
    ...(options as ClientOptions),
    perMessageDeflate: false,
    handshakeTimeout: 30_000,
  })
  await new Promise<void>((resolve, reject) => {
    socket.on('open', () => resolve(socket.pause()))
    socket.on('error', (error) => reject(new UnreachableError(url.origin, error)))
    socket.on('unexpected-response', async (_request, response) => {
      reject(ApiError.fromBody(response.statusCode ?? 0, path, await text(response).catch(() => '')))
      socket.terminate()
    })
  })
  const pings = setInterval(() => socket.ping(), PING_MS).unref()
  return socket.on('close', () => clearInterval(pings))
}

function connect(...args: Parameters<typeof dial>): Promise<WebSocket> {
  return dial(...args).catch((error) => {
    if (!isApiError(error, 401)) throw error
    args[0].connection.forgetCredentials?.()
    return dial(...args)
  })
}

export interface ExecOptions {
  container: string
  command: string[]
  stdin?: Readable
  stdout: Writable
  stderr: Writable
  /** Gives the program a terminal of this one's size. */
  terminal?: NodeJS.WriteStream
}

function exitCodeOf(report: string): number {
  if (!report) throw new Error('the connection to the pod was lost')
  const { status, details, message }: Status = JSON.parse(report)
  if (status === 'Success') return 0
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message
  if (code === undefined) throw new Error(message)
  return Number(code)
}

/** Sends a stream as standard input, no faster than the socket takes it. Returns the function that lets it go. */
function feed(socket: WebSocket, stdin: Readable): () => void {
  const send = (chunk: Buffer) => {
    stdin.pause()
    socket.send(framed(EXEC.stdin, Buffer.from(chunk)), () => socket.readyState === socket.OPEN && stdin.resume())
  }
  const end = () => socket.protocol === V5 && socket.send(Buffer.of(EXEC.close, EXEC.stdin), () => {})
  if (stdin.readableEnded) end()
  stdin.on('data', send).on('end', end).resume()
  return () => {
    stdin.off('data', send).off('end', end)
    if (stdin.listenerCount('data') === 0) stdin.pause()
    else stdin.resume()
  }
}

/** Runs a program in a container, and returns its exit code. */
export async function exec(client: Client, pod: Ref, options: ExecOptions): Promise<number> {
  const { container, command, stdin, terminal } = options
  const query = { container, command, stdin: Boolean(stdin), stdout: true, stderr: !terminal, tty: Boolean(terminal) }
  const socket = await connect(client, `${pathOf(Pod, pod)}/exec`, query, [V5, V4])
  let report = ''
  socket.on('message', (message: Buffer) => {
    const data = message.subarray(1)
    if (message[0] === EXEC.status) report += data
    const output = { [EXEC.stdout]: options.stdout, [EXEC.stderr]: options.stderr }[message[0] as number]
    if (!output || data.length === 0 || output.write(data) || socket.isPaused) return
    socket.pause()
    output.once('drain', () => socket.resume())
  })
  const resize = () => {
    const size = JSON.stringify({ Width: terminal?.columns, Height: terminal?.rows })
    socket.send(framed(EXEC.resize, Buffer.from(size)), () => {})
  }
  if (terminal?.on('resize', resize)) resize()
  const release = stdin && feed(socket, stdin)
  socket.resume()
  await once(socket, 'close').catch(() => {})
  release?.()
  terminal?.off('resize', resize)
  return exitCodeOf(report)
}

/** One connection to a port of a pod's loopback address. */
export async function portForward(client: Client, pod: Ref, port: number): Promise<Duplex> {
  const socket = await connect(client, `${pathOf(Pod, pod)}/portforward`, { ports: port }, [V4])
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => socket.resume(),
    write: (chunk, _encoding, done) => socket.send(framed(FORWARD.data, chunk), (error) => done(error ?? undefined)),
    final: (done) => done(void socket.close()),
    destroy(error, done) {
      socket.terminate()
      done(error)
    },
  })
  const greeted = new Set<number | undefined>()
  socket.on('message', (message: Buffer) => {
    // Each channel opens with the port's number.
    const data = message.subarray(greeted.has(message[0]) ? 1 : 3)
    greeted.add(message[0])
    if (data.length === 0) return
    if (message[0] === FORWARD.error) stream.destroy(new Error(data.toString()))
    else if (!stream.push(data)) socket.pause()
  })
  socket.on('error', (error) => stream.destroy(error)).on('close', () => stream.push(null))
  return stream
}
